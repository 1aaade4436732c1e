#include "models/import/pickle.h"

#include <stdio.h>
#include <string.h>

#include "dsp/bytes.h"

enum { MAX_PICKLE_BYTES = 1 << 20, MAX_STACK = 1 << 13, MAX_MARKS = 64, MAX_MEMO = 1 << 17 };

/* After a failure, every step yields None, so the reader checks once for each opcode. */
typedef struct {
    Text rest;
    Arena *arena;
    Error *error;
    PickleValue none;
    PickleValue *stack[MAX_STACK], *memo[MAX_MEMO];
    size_t depth, memoised;
    size_t marks[MAX_MARKS], mark_count;
} Reader;

static void refuse(Reader *reader)
{
    error_describe(reader->error, "the pickle is damaged or cut short");
}

static Text take_bytes(Reader *reader, uint64_t size)
{
    if (size > reader->rest.size)
        refuse(reader);
    const Text taken = {reader->rest.start, size > reader->rest.size ? 0 : size};
    reader->rest = text_from(reader->rest, taken.size);
    return taken;
}

static uint64_t take_number(Reader *reader, uint64_t size)
{
    const Text bytes = take_bytes(reader, size <= 8 ? size : UINT64_MAX);
    return get_le((const uint8_t *)bytes.start, (int)bytes.size);
}

static Text take_line(Reader *reader)
{
    const char *end = memchr(reader->rest.start, '\n', reader->rest.size);
    const Text line = take_bytes(reader, end ? (uint64_t)(end - reader->rest.start) : UINT64_MAX);
    take_bytes(reader, 1);
    return line;
}

static void push(Reader *reader, PickleValue *value)
{
    if (reader->depth == MAX_STACK || !value)
        refuse(reader);
    else
        reader->stack[reader->depth++] = value;
}

static void push_new(Reader *reader, PickleValue value)
{
    PickleValue *copy = arena_alloc(reader->arena, 1, sizeof value);
    push(reader, copy ? memcpy(copy, &value, sizeof value) : NULL);
}

static PickleValue *pop(Reader *reader)
{
    if (reader->depth == 0)
        refuse(reader);
    return reader->depth ? reader->stack[--reader->depth] : &reader->none;
}

static PickleValue *top(Reader *reader)
{
    PickleValue *value = pop(reader);
    push(reader, value);
    return value;
}

/* Returns how many values lie above the last mark. */
static size_t pop_mark(Reader *reader)
{
    const size_t mark = reader->mark_count ? reader->marks[--reader->mark_count] : SIZE_MAX;
    if (mark > reader->depth)
        refuse(reader);
    return mark > reader->depth ? 0 : reader->depth - mark;
}

/* Moves the top `count` values to the end of `container`. */
static void move_items(Reader *reader, PickleValue *container, size_t count)
{
    if (count > reader->depth) {
        refuse(reader);
        return;
    }
    if (container->count + count > container->capacity) {
        const size_t capacity = 2 * container->count + count;
        PickleValue **items = arena_alloc(reader->arena, capacity, sizeof(void *));
        if (!items) {
            error_describe(reader->error, "out of memory");
            return;
        }
        for (size_t i = 0; i < container->count; i++)
            items[i] = container->items[i];
        container->items = items;
        container->capacity = capacity;
    }
    reader->depth -= count;
    for (size_t i = 0; i < count; i++)
        container->items[container->count++] = reader->stack[reader->depth + i];
}

static void push_tuple(Reader *reader, size_t count)
{
    PickleValue tuple = {.kind = PICKLE_TUPLE};
    move_items(reader, &tuple, count);
    push_new(reader, tuple);
}

static void set_items(Reader *reader, size_t count)
{
    if (count % 2 || count >= reader->depth ||
        reader->stack[reader->depth - count - 1]->kind != PICKLE_DICTIONARY)
        refuse(reader);
    else
        move_items(reader, reader->stack[reader->depth - count - 1], count);
}

static void push_global(Reader *reader, Text module, Text name)
{
    static const struct {
        const char *name;
        PickleKind kind;
        TensorType type;
    } allowed[] = {
        {"collections OrderedDict", PICKLE_DICTIONARY_MAKER, 0},
        {"torch._utils _rebuild_tensor_v2", PICKLE_TENSOR_MAKER, 0},
        {"torch BFloat16Storage", PICKLE_STORAGE_TYPE, TENSOR_BF16},
        {"torch HalfStorage", PICKLE_STORAGE_TYPE, TENSOR_F16},
        {"torch FloatStorage", PICKLE_STORAGE_TYPE, TENSOR_F32},
    };
    char whole[128];
    snprintf(whole, sizeof whole, "%.*s %.*s", (int)module.size, module.size ? module.start : "",
             (int)name.size, name.size ? name.start : "");
    for (size_t i = 0; i < sizeof allowed / sizeof *allowed; i++) {
        if (strcmp(whole, allowed[i].name) == 0) {
            push_new(reader, (PickleValue){.kind = allowed[i].kind, .integer = allowed[i].type});
            return;
        }
    }
    whole[strcspn(whole, " ")] = strchr(whole, ' ') ? '.' : '\0';
    error_describe(reader->error, "refused the pickle global %s, which is no part of plain weights",
                   whole);
}

static void record_call(Reader *reader)
{
    PickleValue result = *pop(reader);
    const PickleKind maker = pop(reader)->kind;
    const bool dictionary = maker == PICKLE_DICTIONARY_MAKER && result.count == 0;
    if (result.kind != PICKLE_TUPLE || (maker != PICKLE_TENSOR_MAKER && !dictionary))
        refuse(reader);
    result.kind = dictionary ? PICKLE_DICTIONARY : PICKLE_TENSOR;
    push_new(reader, result);
}

static void memoise(Reader *reader, uint64_t place)
{
    if (place >= MAX_MEMO)
        refuse(reader);
    else
        reader->memo[place] = top(reader);
    reader->memoised++;
}

/* Each of these returns false for an opcode that is not its own. */
static bool read_scalar(Reader *reader, uint8_t opcode)
{
    PickleValue value = {.kind = PICKLE_INTEGER};
    if (opcode == 'K' || opcode == 'M') /* BININT1, BININT2 */
        value.integer = (int64_t)take_number(reader, opcode == 'K' ? 1 : 2);
    else if (opcode == 'J') /* BININT */
        value.integer = (int32_t)take_number(reader, 4);
    else if (opcode == 0x8A) /* LONG1 */
        value.integer = (int64_t)take_number(reader, take_number(reader, 1));
    else if (opcode == 'X' || opcode == 0x8C) /* BINUNICODE, SHORT_BINUNICODE */
        value =
            (PickleValue){.kind = PICKLE_TEXT,
                          .text = take_bytes(reader, take_number(reader, opcode == 'X' ? 4 : 1))};
    else if (opcode == 'N' || opcode == 0x88 || opcode == 0x89) /* NONE, NEWTRUE, NEWFALSE */
        value.kind = PICKLE_NONE;
    else
        return false;
    push_new(reader, value);
    return true;
}

static bool read_container(Reader *reader, uint8_t opcode)
{
    if (opcode == '(' && reader->mark_count < MAX_MARKS) /* MARK */
        reader->marks[reader->mark_count++] = reader->depth;
    else if (opcode == ')' || opcode == 't') /* EMPTY_TUPLE, TUPLE */
        push_tuple(reader, opcode == 't' ? pop_mark(reader) : 0);
    else if (opcode >= 0x85 && opcode <= 0x87) /* TUPLE1 to TUPLE3 */
        push_tuple(reader, opcode - 0x84);
    else if (opcode == '}') /* EMPTY_DICT */
        push_new(reader, (PickleValue){.kind = PICKLE_DICTIONARY});
    else if (opcode == 's' || opcode == 'u') /* SETITEM, SETITEMS */
        set_items(reader, opcode == 'u' ? pop_mark(reader) : 2);
    else
        return false;
    return true;
}

static bool read_memo(Reader *reader, uint8_t opcode)
{
    if (opcode == 'q' || opcode == 'r') { /* BINPUT, LONG_BINPUT */
        memoise(reader, take_number(reader, opcode == 'q' ? 1 : 4));
    } else if (opcode == 0x94) { /* MEMOIZE */
        memoise(reader, reader->memoised);
    } else if (opcode == 'h' || opcode == 'j') { /* BINGET, LONG_BINGET */
        const uint64_t place = take_number(reader, opcode == 'h' ? 1 : 4);
        push(reader, place < MAX_MEMO ? reader->memo[place] : NULL);
    } else {
        return false;
    }
    return true;
}

static bool read_object(Reader *reader, uint8_t opcode)
{
    if (opcode == 'c' || opcode == 'i') { /* GLOBAL, INST */
        const Text module = take_line(reader);
        push_global(reader, module, take_line(reader));
        return opcode == 'c';
    }
    if (opcode == 0x93) { /* STACK_GLOBAL */
        const Text name = pop(reader)->text;
        push_global(reader, pop(reader)->text, name);
    } else if (opcode == 'R') { /* REDUCE */
        record_call(reader);
    } else if (opcode == 'b') { /* BUILD, which gives a state dictionary its version numbers */
        pop(reader);
    } else if (opcode == 0x80 || opcode == 0x95) { /* PROTO, FRAME */
        take_bytes(reader, opcode == 0x80 ? 1 : 8);
    } else {
        return opcode == 'Q'; /* BINPERSID */
    }
    return true;
}

const PickleValue *pickle_read(Mapping pickle, Arena *arena, Error *error)
{
    Reader *reader = pickle.size <= MAX_PICKLE_BYTES ? arena_alloc(arena, 1, sizeof *reader) : NULL;
    if (!reader) {
        error_describe(error, "the pickle is too large; the limit is %d bytes", MAX_PICKLE_BYTES);
        return NULL;
    }
    reader->rest = (Text){(const char *)pickle.bytes, pickle.size};
    reader->arena = arena;
    reader->error = error;
    for (uint8_t opcode; !error_is_set(error) && (opcode = take_number(reader, 1)) != '.';)
        if (!read_scalar(reader, opcode) && !read_container(reader, opcode) &&
            !read_memo(reader, opcode) && !read_object(reader, opcode))
            error_describe(error, "refused the pickle opcode 0x%02X, which plain weights never use",
                           opcode);
    const PickleValue *result = pop(reader);
    return error_is_set(error) ? NULL : result;
}
