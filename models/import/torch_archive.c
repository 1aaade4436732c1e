#include "models/import/torch_archive.h"

#include <stdio.h>
#include <string.h>

#include "models/import/pickle.h"
#include "models/import/zip.h"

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
