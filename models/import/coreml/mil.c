#include "models/import/coreml/mil.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/bytes.h"

enum { MAX_OPERATIONS = 1 << 15, MAX_STATEMENT_BYTES = 1 << 14 };

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_';
}

static Text first_word(Text text)
{
    Text word = {text.start, 0};
    while (word.size < text.size && is_word_character(text.start[word.size]))
        word.size++;
    return word;
}

static Text last_word(Text text)
{
    text = text_trimmed(text);
    size_t start = text.size;
    while (start > 0 && is_word_character(text.start[start - 1]))
        start--;
    return text_from(text, start);
}

/* The index of the first `wanted` outside quotes and (), [] or {}, or else the text's size. */
static size_t find_outside(Text text, char wanted)
{
    int depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < text.size; at++) {
        const char character = text.start[at];
        if (!quoted && depth == 0 && character == wanted)
            return at;
        quoted ^= character == '"';
        if (quoted)
            at += character == '\\';
        else
            depth += (character == '(' || character == '[' || character == '{') -
                     (character == ')' || character == ']' || character == '}');
    }
    return text.size;
}

/* Returns what comes before `separator`, and leaves what comes after. */
static Text take_until(Text *rest, char separator)
{
    const Text before = {rest->start, find_outside(*rest, separator)};
    *rest = text_from(*rest, before.size + (before.size < rest->size));
    return before;
}

static Text take_bracketed(Text *rest, char open, char close)
{
    take_until(rest, open);
    return take_until(rest, close);
}

/* The text inside the first pair of parentheses. */
static Text mil_contents(Text value)
{
    return value.start ? text_trimmed(take_bracketed(&value, '(', ')')) : value;
}

/* A type may hold a comma, so a value ends at the last one before the next key. */
Text mil_field(Text list, const char *key)
{
    if (!list.start)
        return list;
    for (Text name = take_until(&list, '='); list.size > 0;) {
        const Text next = take_until(&list, '=');
        const char *comma = list.size > 0 ? memrchr(next.start, ',', next.size) : NULL;
        if (text_is(last_word(name), key))
            return text_trimmed(
                (Text){next.start, comma ? (size_t)(comma - next.start) : next.size});
        name = next;
    }
    return (Text){0};
}

Text mil_input(const MilFunction *function, const char *name)
{
    const char *start = function->inputs.start;
    for (Text rest = function->inputs; rest.size > 0;) {
        const Text part = take_until(&rest, ','), word = last_word(part);
        if (text_is(word, name))
            return text_trimmed((Text){start, word.start - start});
        if (!memchr(part.start, '<', part.size) || memchr(part.start, '>', part.size))
            start = rest.start;
    }
    return (Text){0};
}

bool mil_type(MilType *type, Text value)
{
    *type = (MilType){.rank = -1};
    if (!value.start)
        return false;
    Text head = take_until(&value, '(');
    const char *angle = memrchr(head.start, '<', head.size);
    if (!angle) {
        type->item = first_word(head);
        type->rank = text_is(type->item, "tensor") ? -1 : 0;
        return true;
    }
    type->item = first_word(text_trimmed(text_from(head, angle + 1 - head.start)));
    type->rank = 0;
    for (Text lengths = text_trimmed(take_bracketed(&head, '[', ']')); lengths.size > 0;
         type->rank++) {
        const Text digits = text_trimmed(take_until(&lengths, ','));
        if (type->rank == MAX_MIL_RANK || digits.size == 0 || digits.size > 9)
            return false;
        for (size_t i = 0; i < digits.size; i++) {
            if (!isdigit((uint8_t)digits.start[i]))
                return false;
            type->shape[type->rank] = 10 * type->shape[type->rank] + (digits.start[i] - '0');
        }
    }
    return true;
}

static MilOperation parse_statement(Text statement)
{
    MilOperation operation = {.result = {statement.start, 0}};
    if (find_outside(statement, '=') < statement.size)
        operation.result = last_word(take_until(&statement, '='));
    operation.kind = last_word(take_until(&statement, '('));
    operation.arguments = take_until(&statement, ')');
    operation.attributes = take_bracketed(&statement, '[', ']');
    return operation;
}

static int compare_results(const void *a, const void *b)
{
    const Text x = (*(const MilOperation *const *)a)->result,
               y = (*(const MilOperation *const *)b)->result;
    return x.size != y.size ? (x.size < y.size ? -1 : 1) : memcmp(x.start, y.start, x.size);
}

static int parse_body(MilFunction *function, Text body, Arena *arena, Error *error)
{
    size_t most = 1;
    for (size_t i = 0; i < body.size; i++)
        most += body.start[i] == ';';
    if (most > MAX_OPERATIONS)
        return FAIL(error, "a function has more than %d operations", MAX_OPERATIONS);
    function->operations = arena_alloc(arena, most, sizeof *function->operations);
    function->by_result = arena_alloc(arena, most, sizeof(void *));
    if (arena->failed)
        return FAIL_NO_MEMORY(error);
    for (body = text_trimmed(body); body.size > 0; function->count++) {
        const Text statement = take_until(&body, ';');
        if (statement.size > MAX_STATEMENT_BYTES)
            return FAIL(error, "an operation is longer than %d bytes", MAX_STATEMENT_BYTES);
        function->operations[function->count] = parse_statement(statement);
        function->by_result[function->count] = &function->operations[function->count];
    }
    qsort(function->by_result, function->count, sizeof(void *), compare_results);
    return 0;
}

int mil_parse(MilProgram *program, Text text, Arena *arena, Error *error)
{
    *program = (MilProgram){0};
    if (!text_is(last_word(take_until(&text, '(')), "program"))
        return FAIL(error, "not a MIL program");
    take_until(&text, ')');
    take_until(&text, '{');
    if (find_outside(text, '}') == text.size)
        return FAIL(error, "the program is cut short, or its brackets do not match");
    for (Text rest = text_trimmed(take_until(&text, '}')); rest.size > 0;
         rest = text_trimmed(rest)) {
        if (!text_is(first_word(rest), "func") || program->count == MAX_MIL_FUNCTIONS)
            return FAIL(error, "the program holds something other than up to %d functions",
                        MAX_MIL_FUNCTIONS);
        MilFunction *function = &program->functions[program->count++];
        function->name = first_word(text_trimmed(text_from(rest, strlen("func"))));
        function->inputs = take_bracketed(&rest, '(', ')');
        if (function->inputs.size > MAX_STATEMENT_BYTES)
            return FAIL(error, "a function has too many inputs");
        if (parse_body(function, take_bracketed(&rest, '{', '}'), arena, error) < 0)
            return -1;
        take_until(&rest, ';');
    }
    return 0;
}

const MilFunction *mil_function(const MilProgram *program, const char *name)
{
    for (int i = 0; i < program->count; i++)
        if (text_is(program->functions[i].name, name))
            return &program->functions[i];
    return NULL;
}

/* The operation whose result is `variable`, or NULL. */
static const MilOperation *mil_definition(const MilFunction *function, Text variable)
{
    const MilOperation wanted = {.result = variable}, *key = &wanted;
    const MilOperation *const *found =
        variable.size
            ? bsearch(&key, function->by_result, function->count, sizeof(void *), compare_results)
            : NULL;
    return found ? *found : NULL;
}

/* Constants: blobs in the weight file, palettes, and values in the text. */

#define PALETTE_OPERATION "constexpr_lut_to_dense"
#define RECORD_MARK 0xDEADBEEF

enum { RECORD_SIZE = 64, MAX_WRITTEN_VALUES = 64, FLOAT_TYPES = 3 };

typedef struct {
    const char *name;
    uint32_t code;
    int bits;
    TensorType type;
} BlobType;

/* The float types, and then the types of palette indices. */
static const BlobType blob_types[] = {
    {"fp16", 1, 16, TENSOR_F16}, {"fp32", 2, 32, TENSOR_F32}, {"bf16", 5, 16, TENSOR_BF16},
    {"uint1", 9, 1, 0},          {"uint2", 10, 2, 0},         {"uint3", 12, 3, 0},
    {"uint4", 11, 4, 0},         {"uint6", 13, 6, 0},         {"uint8", 3, 8, 0},
};

/* Resolves an operand that names a plain constant. Any other operand is returned as it is. */
static Text value_of(const MilFunction *function, Text operand)
{
    const MilOperation *definition = mil_definition(function, operand);
    return definition && text_is(definition->kind, "const")
               ? mil_field(definition->attributes, "val")
               : operand;
}

static const MilOperation *packing_of(const MilFunction *function, Text operand)
{
    const MilOperation *definition = mil_definition(function, operand);
    return definition && text_starts_with(definition->kind, "constexpr_") ? definition : NULL;
}

bool is_stored_weight(const MilFunction *function, Text operand)
{
    const Text value = value_of(function, operand);
    MilType type;
    return packing_of(function, operand) ||
           (text_starts_with(mil_contents(value), "BLOBFILE") && mil_type(&type, value) &&
            !text_starts_with(type.item, "int"));
}

static int read_type(Constant *constant, Text value, Error *problem)
{
    constant->tensor = (Tensor){.rows = 1, .columns = 1};
    bool possible = mil_type(&constant->type, value);
    for (int i = 0; possible && i < constant->type.rank; i++)
        possible = tensor_add_dimension(&constant->tensor, i, constant->type.shape[i]);
    return possible ? 0 : FAIL(problem, "has a damaged type, or an impossible shape");
}

/* Returns NULL on failure. */
static const uint8_t *find_record(const ConstantSource *source, Text value, Error *problem)
{
    const Text fields = mil_contents(mil_contents(value));
    if (!text_is(mil_contents(mil_field(fields, "path")), "\"@model_path/" BUNDLE_WEIGHTS "\"")) {
        error_describe(problem, "is not in the bundle's " BUNDLE_WEIGHTS);
        return NULL;
    }
    const Text digits = mil_contents(mil_field(fields, "offset"));
    char number[24];
    snprintf(number, sizeof number, "%.*s", (int)digits.size, digits.start ? digits.start : "");
    const uint64_t offset = strtoull(number, NULL, 10);
    if (offset > source->weights.size || source->weights.size - offset < RECORD_SIZE)
        error_describe(problem, "lies past the end of " BUNDLE_WEIGHTS ", which is cut short");
    else if (get_le(source->weights.bytes + offset, 4) != RECORD_MARK)
        error_describe(problem, "has no record at byte %s of " BUNDLE_WEIGHTS, number);
    return error_is_set(problem) ? NULL : source->weights.bytes + offset;
}

/* Returns the blob's type, or NULL. */
static const BlobType *read_blob(Constant *constant, const ConstantSource *source, Text value,
                                 Error *problem)
{
    const uint8_t *record =
        read_type(constant, value, problem) < 0 ? NULL : find_record(source, value, problem);
    if (!record)
        return NULL;
    const BlobType *type = NULL;
    for (size_t i = 0; i < sizeof blob_types / sizeof *blob_types; i++)
        if (blob_types[i].code == get_le(record + 4, 4) &&
            (constant->type.rank < 0 || text_is(constant->type.item, blob_types[i].name)))
            type = &blob_types[i];
    const unsigned long long size = get_le(record + 8, 8), start = get_le(record + 16, 8);
    Tensor *tensor = &constant->tensor;
    if (type && constant->type.rank < 0 && size <= source->weights.size)
        tensor->rows = size * 8 >= (unsigned)type->bits ? size * 8 / type->bits : 1;
    if (!type)
        error_describe(problem, "has a type that is not supported, or not the one in its record");
    else if (start > source->weights.size || size > source->weights.size - start)
        error_describe(problem, "is %zu x %zu, but " BUNDLE_WEIGHTS " is cut short before its end",
                       tensor->rows, tensor->columns);
    else if ((tensor->rows * tensor->columns * type->bits + 7) / 8 != size)
        error_describe(problem, "is %zu x %zu, which does not match its %llu bytes", tensor->rows,
                       tensor->columns, size);
    if (!type || error_is_set(problem))
        return NULL;
    tensor->type = type->type;
    tensor->data = source->weights.bytes + start;
    return type;
}

static int read_written(Constant *constant, const ConstantSource *source, Text value,
                        Error *problem)
{
    if (read_type(constant, value, problem) < 0)
        return -1;
    const size_t count = constant->tensor.rows * constant->tensor.columns;
    const Text contents = mil_contents(value);
    uint8_t *bytes = count <= MAX_WRITTEN_VALUES ? arena_alloc(source->arena, count, 4) : NULL;
    char text[32 * MAX_WRITTEN_VALUES], *at = text;
    snprintf(text, sizeof text, "%.*s", (int)contents.size, contents.start ? contents.start : "");
    for (size_t i = 0; i < count; i++) {
        const char *start = at + strspn(at, "[], \n");
        const float number = strtof(start, &at);
        if (!bytes || at == start)
            return FAIL(problem, "is no constant, or a damaged one");
        put_float_le(bytes + 4 * i, number);
    }
    constant->tensor.type = TENSOR_F32;
    constant->tensor.data = bytes;
    return 0;
}

static int read_floats(Constant *constant, const ConstantSource *source, Text value, Error *problem)
{
    if (!text_starts_with(mil_contents(value), "BLOBFILE"))
        return read_written(constant, source, value, problem);
    const BlobType *type = read_blob(constant, source, value, problem);
    return type && type < blob_types + FLOAT_TYPES ? 0 : FAIL(problem, "does not hold floats");
}

/* A palettised tensor: each group of rows has its own lookup table. */
static int read_palette(Constant *constant, const ConstantSource *source, Text arguments,
                        Error *problem)
{
    Constant tables;
    if (!mil_field(arguments, "indices").start || mil_field(arguments, "shape").start)
        return FAIL(problem, "is palettised in the iOS 16 form, which is not supported");
    const Text indices = value_of(source->function, mil_field(arguments, "indices"));
    const BlobType *type = read_blob(constant, source, indices, problem);
    if (!type || read_floats(&tables, source,
                             value_of(source->function, mil_field(arguments, "lut")), problem) < 0)
        return -1;
    const int rank = constant->type.rank;
    const size_t groups = tables.tensor.rows;
    Tensor *tensor = &constant->tensor;
    if (type < blob_types + FLOAT_TYPES || rank < 1 || tables.type.rank != rank + 2 ||
        tables.type.shape[rank] != 1 << type->bits || tensor->rows % groups)
        return FAIL(problem, "has a palette that does not fit its indices");
    if (tables.tensor.columns != (size_t)1 << type->bits)
        return FAIL(problem, "has a vector palette, or one for each group of columns, and neither "
                             "is supported");
    tensor->palette = (Palette){tensor->data, type->bits, tensor->rows / groups * tensor->columns};
    tensor->type = tables.tensor.type;
    tensor->data = tables.tensor.data;
    return 0;
}

int constant_read(Constant *constant, const ConstantSource *source, Text operand, Error *problem)
{
    *constant = (Constant){.tensor = {.rows = 1, .columns = 1}};
    const MilOperation *packing = packing_of(source->function, operand);
    if (!packing)
        return read_floats(constant, source, value_of(source->function, operand), problem);
    if (!text_is(packing->kind, PALETTE_OPERATION))
        return FAIL(problem, "is made by %.*s, which is not supported", (int)packing->kind.size,
                    packing->kind.start);
    return read_palette(constant, source, packing->arguments, problem);
}
