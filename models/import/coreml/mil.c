#include "models/import/coreml/mil.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATIONS = 1 << 15, MAX_STATEMENT_BYTES = 1 << 14 };

bool text_is(Text text, const char *word)
{
    return text.start && text.size == strlen(word) && memcmp(text.start, word, text.size) == 0;
}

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

/* The first `wanted` outside brackets and quotes, or the text's size. Angle brackets do not count.
 */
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

Text mil_contents(Text value)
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

const MilOperation *mil_definition(const MilFunction *function, Text variable)
{
    const MilOperation wanted = {.result = variable}, *key = &wanted;
    const MilOperation *const *found =
        variable.size
            ? bsearch(&key, function->by_result, function->count, sizeof(void *), compare_results)
            : NULL;
    return found ? *found : NULL;
}
