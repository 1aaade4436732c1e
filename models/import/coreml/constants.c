#include "models/import/coreml/constants.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/bytes.h"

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

static bool starts_with(Text text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.start, start, strlen(start)) == 0;
}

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
    return definition && starts_with(definition->kind, "constexpr_") ? definition : NULL;
}

bool is_stored_weight(const MilFunction *function, Text operand)
{
    const Text value = value_of(function, operand);
    MilType type;
    return packing_of(function, operand) ||
           (starts_with(mil_contents(value), "BLOBFILE") && mil_type(&type, value) &&
            !starts_with(type.item, "int"));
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
    if (!starts_with(mil_contents(value), "BLOBFILE"))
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
