#include "models/weights/safetensors.h"

#include <jansson.h>
#include <string.h>

#include "dsp/bytes.h"
#include "models/weights/builtin_index.h"

#define METADATA "__metadata__"

enum { LENGTH_BYTES = 8, MAX_INDEX_BYTES = 4 << 20, MAX_BUILTIN_NAME = 127 };

static int read_entry(Tensor *tensor, json_t *entry, const uint8_t *data, size_t size,
                      Error *problem)
{
    const char *type;
    json_t *shape;
    json_int_t start, end;
    *tensor = (Tensor){.rows = 1, .columns = 1};
    if (json_unpack(entry, "{s:s, s:o, s:[II]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &start, &end) != 0 ||
        start < 0 || end < start)
        return FAIL(problem, "has a damaged description");
    if (!tensor_type_named(&tensor->type, type))
        return FAIL(problem, "has the unsupported type %.16s", type);
    for (size_t i = 0; i < json_array_size(shape); i++)
        if (!tensor_add_dimension(tensor, i, json_integer_value(json_array_get(shape, i))))
            return FAIL(problem, "has an impossible shape");
    const size_t bytes = tensor->rows * tensor->columns * tensor_item_size(tensor->type);
    if (bytes != (uint64_t)(end - start))
        return FAIL(problem, "is %zu x %zu, which does not match its %lld bytes", tensor->rows,
                    tensor->columns, (long long)(end - start));
    if ((uint64_t)end > size)
        return FAIL(problem, "is %zu x %zu, but the file is cut short %lld bytes before its end",
                    tensor->rows, tensor->columns, (long long)((uint64_t)end - size));
    tensor->data = data + start;
    return 0;
}

static int read_entries(Checkpoint *checkpoint, json_t *index, const uint8_t *data, size_t size,
                        Error *error)
{
    for (void *at = json_object_iter(index); at; at = json_object_iter_next(index, at)) {
        Tensor tensor;
        Error problem;
        problem.message[0] = '\0';
        read_entry(&tensor, json_object_iter_value(at), data, size, &problem);
        if (checkpoint_add(checkpoint, json_object_iter_key(at), &tensor, &problem, error) < 0)
            return -1;
    }
    return 0;
}

int safetensors_read(Checkpoint *checkpoint, const uint8_t *bytes, size_t size, Error *error)
{
    if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{')
        return FAIL(error, "not a safetensors file");
    const uint64_t index_size = get_le(bytes, LENGTH_BYTES);
    if (index_size > size - LENGTH_BYTES)
        return FAIL(error, "the tensor index is cut short");
    if (index_size > MAX_INDEX_BYTES)
        return FAIL(error, "the tensor index is larger than %d bytes", MAX_INDEX_BYTES);
    json_error_t problem;
    json_t *index = json_loadb((const char *)bytes + LENGTH_BYTES, index_size, 0, &problem);
    if (!index)
        return FAIL(error, "the tensor index is damaged: %s", problem.text);
    if (!checkpoint->options)
        checkpoint->options = json_incref(json_object_get(index, METADATA));
    json_object_del(index, METADATA);
    checkpoint->size = size;
    const size_t start = LENGTH_BYTES + index_size;
    const int result = read_entries(checkpoint, index, bytes + start, size - start, error);
    json_decref(index);
    return result;
}

int safetensors_open(Checkpoint *checkpoint, const char *folder, const char *name, Error *error)
{
    if (mapping_open(&checkpoint->file, folder, name, SIZE_MAX, error) < 0)
        return -1;
    return safetensors_read(checkpoint, checkpoint->file.bytes, checkpoint->file.size, error);
}

int safetensors_read_builtin(Checkpoint *checkpoint, Embedded file, Error *error)
{
    const uint8_t *bytes = (const uint8_t *)file.start;
    const uint8_t *data = bytes + LENGTH_BYTES + get_le(bytes, LENGTH_BYTES);
    const char *options = file.start + LENGTH_BYTES + strlen("{\"" METADATA "\":");
    const char *at = strchr(options, '}') + 1;
    checkpoint->size = embedded_size(file);
    checkpoint->options = json_loadb(options, at - options, 0, NULL);
    if (!checkpoint->options)
        return FAIL_NO_MEMORY(error);
    const Error no_problem = {0};
    while (*at == ',') {
        char name[MAX_BUILTIN_NAME + 1] = "";
        const char *start = at + strlen(",\""), *end = strchr(start, '"');
        memcpy(name, start, end - start);
        Tensor tensor;
        at = builtin_index_entry(&tensor, end + strlen("\":"),
                                 (Bytes){data, (const uint8_t *)file.end - data});
        if (!at)
            return FAIL(error, "tensor %s has an unsupported type", name);
        if (checkpoint_add(checkpoint, name, &tensor, &no_problem, error) < 0)
            return -1;
    }
    return 0;
}

const char *checkpoint_safetensors_name(const char *folder)
{
    static const char *const names[] = {"model.safetensors", "model-00001-of-00001.safetensors"};
    return folder_has(folder, names[0]) ? names[0] : folder_has(folder, names[1]) ? names[1] : NULL;
}

int checkpoint_open_safetensors(Checkpoint *checkpoint, const char *folder, Error *error)
{
    const char *name = checkpoint_safetensors_name(folder);
    return safetensors_open(checkpoint, folder, name ? name : "model.safetensors", error);
}
