#include "models/import/torch_archive.h"

#include <stdio.h>
#include <string.h>

#include "dsp/bytes.h"

/*
 * Reads the pickle of a PyTorch state dictionary as data. Nothing in it is ever called: a call is
 * only recorded, and a global other than the few that describe tensors is refused.
 */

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

/* The container is an uncompressed zip file. */

typedef struct {
    Mapping file;
    size_t directory, members;
} Zip;

#define IN_ZIP64 UINT32_MAX

enum {
    END_SIZE = 22,
    LOCATOR_SIZE = 20,
    END64_SIZE = 56,
    ENTRY_SIZE = 46,
    LOCAL_SIZE = 30,
    MAX_COMMENT = 0xFFFF,
    MAX_MEMBERS = 1 << 13,
};

/* Returns NULL unless `size` bytes that start with `magic` lie at `offset`. */
static const uint8_t *record_at(Mapping file, uint64_t offset, uint64_t size, const char *magic)
{
    const bool inside = offset <= file.size && size <= file.size - offset;
    return inside && memcmp(file.bytes + offset, magic, strlen(magic)) == 0 ? file.bytes + offset
                                                                            : NULL;
}

static int zip_open(Zip *zip, Mapping file, Error *error)
{
    if (!record_at(file, 0, LOCAL_SIZE, "PK\3\4"))
        return FAIL(error, "not a zip archive, as PyTorch has written since version 1.6");
    const uint8_t *end = NULL;
    for (size_t back = END_SIZE; !end && back <= END_SIZE + MAX_COMMENT && back <= file.size;
         back++)
        end = record_at(file, file.size - back, END_SIZE, "PK\5\6");
    if (!end)
        return FAIL(error, "the archive is cut short: its directory is missing");
    const uint8_t *locator =
        record_at(file, (uint64_t)(end - file.bytes) - LOCATOR_SIZE, LOCATOR_SIZE, "PK\6\7");
    const uint8_t *end64 =
        locator ? record_at(file, get_le(locator + 8, 8), END64_SIZE, "PK\6\6") : NULL;
    *zip = end64 ? (Zip){file, get_le(end64 + 48, 8), get_le(end64 + 32, 8)}
                 : (Zip){file, get_le(end + 16, 4), get_le(end + 10, 2)};
    return zip->members > MAX_MEMBERS
               ? FAIL(error, "the archive has more than %d members", MAX_MEMBERS)
               : 0;
}

/* Reads the size, compressed size and offset, each from the zip64 field if it overflowed. */
static void read_extent(uint64_t extent[3], const uint8_t *entry)
{
    static const int places[3] = {24, 20, 42};
    const uint8_t *extra = entry + ENTRY_SIZE + get_le(entry + 28, 2);
    size_t at = 0, size = get_le(entry + 30, 2);
    while (at + 4 <= size && get_le(extra + at, 2) != 1)
        at += 4 + get_le(extra + at + 2, 2);
    at += 4;
    for (int i = 0; i < 3; i++) {
        extent[i] = get_le(entry + places[i], 4);
        if (extent[i] == IN_ZIP64 && at + 8 <= size) {
            extent[i] = get_le(extra + at, 8);
            at += 8;
        }
    }
}

static int read_member(const Zip *zip, const uint8_t *entry, const char *name, Mapping *member,
                       Error *error)
{
    uint64_t extent[3];
    read_extent(extent, entry);
    if (get_le(entry + 10, 2) != 0)
        return FAIL(error, "%s is compressed, which PyTorch never does", name);
    const uint8_t *local = record_at(zip->file, extent[2], LOCAL_SIZE, "PK\3\4");
    const uint64_t start =
        local ? extent[2] + LOCAL_SIZE + get_le(local + 26, 2) + get_le(local + 28, 2) : UINT64_MAX;
    *member = (Mapping){record_at(zip->file, start, extent[0], ""), extent[0]};
    return member->bytes ? 0 : FAIL(error, "%s lies outside the archive", name);
}

/* `name` is what follows the top folder, which PyTorch names after the file. */
static int zip_find(const Zip *zip, const char *name, Mapping *member, Error *error)
{
    const size_t wanted = strlen(name);
    for (size_t i = 0, at = zip->directory, size; i < zip->members; i++, at += size) {
        const uint8_t *entry = record_at(zip->file, at, ENTRY_SIZE, "PK\1\2");
        const size_t length = entry ? get_le(entry + 28, 2) : 0;
        size = entry ? ENTRY_SIZE + length + get_le(entry + 30, 2) + get_le(entry + 32, 2) : 0;
        if (!entry || !record_at(zip->file, at, size, ""))
            return FAIL(error, "the archive's directory is damaged");
        const uint8_t *path = entry + ENTRY_SIZE;
        if (length > wanted && memcmp(path + length - wanted, name, wanted) == 0 &&
            memchr(path, '/', length) == path + length - wanted - 1)
            return read_member(zip, entry, name, member, error);
    }
    return FAIL(error, "%s is missing from the archive", name);
}

/* Its data.pkl describes the tensors, and each storage is a member of its own. */

enum { MAX_ARCHIVE_TENSORS = 1 << 13, MAX_DIMENSIONS = 8 };
enum { ARGUMENT_STORAGE, ARGUMENT_OFFSET, ARGUMENT_SHAPE, ARGUMENT_STRIDES };
enum { STORAGE_TYPE = 1, STORAGE_KEY };

static const PickleValue *item(const PickleValue *container, size_t index, PickleKind kind)
{
    const PickleValue *found =
        container && index < container->count ? container->items[index] : NULL;
    return found && found->kind == kind ? found : NULL;
}

static int read_shape(Tensor *tensor, const PickleValue *shape, const PickleValue *strides,
                      Error *problem)
{
    for (size_t i = 0; i < shape->count; i++) {
        const PickleValue *length = item(shape, i, PICKLE_INTEGER);
        if (i == MAX_DIMENSIONS || !length || !tensor_add_dimension(tensor, i, length->integer))
            return FAIL(problem, "has an impossible shape");
    }
    int64_t inner = (int64_t)(tensor->rows * tensor->columns);
    for (size_t i = 0; i < shape->count; i++) {
        const PickleValue *stride = item(strides, i, PICKLE_INTEGER);
        inner /= shape->items[i]->integer;
        if (!stride || (stride->integer != inner && shape->items[i]->integer > 1))
            return FAIL(problem, "is not stored row by row; save it after .contiguous()");
    }
    return 0;
}

static int read_tensor(Tensor *tensor, const PickleValue *value, const Zip *zip, Error *problem)
{
    const PickleValue *storage = item(value, ARGUMENT_STORAGE, PICKLE_TUPLE),
                      *type = item(storage, STORAGE_TYPE, PICKLE_STORAGE_TYPE),
                      *key = item(storage, STORAGE_KEY, PICKLE_TEXT),
                      *offset = item(value, ARGUMENT_OFFSET, PICKLE_INTEGER),
                      *shape = item(value, ARGUMENT_SHAPE, PICKLE_TUPLE);
    *tensor = (Tensor){.rows = 1, .columns = 1};
    if (!type || !key || !offset || !shape)
        return FAIL(problem, "has a damaged description");
    if (read_shape(tensor, shape, item(value, ARGUMENT_STRIDES, PICKLE_TUPLE), problem) < 0)
        return -1;
    char name[64];
    snprintf(name, sizeof name, "data/%.*s", (int)key->text.size, key->text.start);
    Mapping member;
    Error cause = {0};
    if (zip_find(zip, name, &member, &cause) < 0)
        return FAIL(problem, "cannot be read: %s", cause.message);
    tensor->type = (TensorType)type->integer;
    const uint64_t size = tensor_item_size(tensor->type), stored = member.size / size;
    const uint64_t first = (uint64_t)offset->integer;
    if (first > stored || tensor->rows * tensor->columns > stored - first)
        return FAIL(problem, "is %zu x %zu, but its storage has only %llu values", tensor->rows,
                    tensor->columns, (unsigned long long)(first > stored ? 0 : stored - first));
    tensor->data = member.bytes + first * size;
    return 0;
}

static int read_tensors(Checkpoint *checkpoint, const PickleValue *state, const Zip *zip,
                        Error *error)
{
    if (!state || state->kind != PICKLE_DICTIONARY ||
        state->count > 2 * (size_t)MAX_ARCHIVE_TENSORS)
        return FAIL(error, "the archive holds no dictionary of at most %d tensors",
                    MAX_ARCHIVE_TENSORS);
    for (size_t i = 0; i < state->count; i += 2) {
        const PickleValue *key = item(state, i, PICKLE_TEXT);
        char name[128];
        snprintf(name, sizeof name, "%.*s", key ? (int)key->text.size : 0,
                 key ? key->text.start : "");
        Tensor tensor;
        Error problem = {0};
        read_tensor(&tensor, item(state, i + 1, PICKLE_TENSOR), zip, &problem);
        if (checkpoint_add(checkpoint, name, &tensor, &problem, error) < 0)
            return -1;
    }
    return 0;
}

int torch_archive_read(Checkpoint *checkpoint, Mapping file, Error *error)
{
    Zip zip;
    Mapping pickle, order;
    if (zip_open(&zip, file, error) < 0 || zip_find(&zip, "data.pkl", &pickle, error) < 0)
        return -1;
    if (zip_find(&zip, "byteorder", &order, &(Error){0}) == 0 && order.size == 3)
        return FAIL(error, "big-endian archives are not supported");
    checkpoint->size = file.size;
    Arena values = {0};
    const int result = read_tensors(checkpoint, pickle_read(pickle, &values, error), &zip, error);
    arena_release(&values);
    return result;
}
