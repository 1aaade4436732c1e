#include "models/safetensors.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "dsp/bytes.h"

enum { LENGTH_BYTES = 8, MAX_INDEX_BYTES = 16 << 20 };

static const struct {
    const char *name;
    size_t size;
} types[] = {[TENSOR_I8] = {"I8", 1}, [TENSOR_F16] = {"F16", 2}, [TENSOR_F32] = {"F32", 4}};

int safetensors_open(Safetensors *file, const uint8_t *bytes, size_t size, Error *error)
{
    *file = (Safetensors){0};
    if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{')
        return FAIL(error, "not a safetensors file");
    const uint64_t index_size = get_le(bytes, LENGTH_BYTES);
    if (index_size > MAX_INDEX_BYTES || index_size > size - LENGTH_BYTES)
        return FAIL(error, "the tensor index is cut short");
    json_error_t problem;
    file->index = json_loadb((const char *)bytes + LENGTH_BYTES, index_size, 0, &problem);
    if (!file->index)
        return FAIL(error, "the tensor index is damaged: %s", problem.text);
    file->data = bytes + LENGTH_BYTES + index_size;
    file->size = size - LENGTH_BYTES - index_size;
    return 0;
}

void safetensors_close(Safetensors *file)
{
    json_decref(file->index);
    file->index = NULL;
}

static bool read_type(const char *name, TensorType *type)
{
    for (*type = 0; *type < sizeof types / sizeof *types; ++*type)
        if (strcmp(name, types[*type].name) == 0)
            return true;
    return false;
}

/* No dimension or product may pass `limit`, so nothing overflows. */
static bool read_shape(const json_t *shape, size_t limit, Tensor *tensor)
{
    tensor->rows = tensor->columns = 1;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_int_t length = json_integer_value(json_array_get(shape, i));
        if (length < 1 || (uint64_t)length > limit / (tensor->rows * tensor->columns))
            return false;
        *(i == 0 ? &tensor->rows : &tensor->columns) *= (size_t)length;
    }
    return true;
}

int safetensors_find(const Safetensors *file, const char *name, Tensor *tensor, Error *error)
{
    json_t *entry = json_object_get(file->index, name), *shape;
    if (!entry)
        return FAIL(error, "tensor %s is missing", name);
    const char *type;
    json_int_t start, end;
    if (json_unpack(entry, "{s:s, s:o, s:[II]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &start, &end) != 0 ||
        start < 0 || end < start)
        return FAIL(error, "tensor %s has a damaged description", name);
    if (!read_type(type, &tensor->type))
        return FAIL(error, "tensor %s has the unsupported type %s", name, type);
    if ((uint64_t)end > file->size)
        return FAIL(error, "the file is cut short before the end of tensor %s", name);
    if (!read_shape(shape, file->size, tensor) ||
        tensor->rows * tensor->columns * types[tensor->type].size != (uint64_t)(end - start))
        return FAIL(error, "the shape of tensor %s does not match its size", name);
    tensor->data = file->data + start;
    return 0;
}

const char *safetensors_metadata(const Safetensors *file, const char *key)
{
    return json_string_value(json_object_get(json_object_get(file->index, "__metadata__"), key));
}

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Without branches, so that a loop of it vectorises. Infinities and NaNs come out at 2^16 or more.
 */
static float float_from_half(uint32_t half)
{
    const uint32_t size = half & 0x7FFF;
    const float normal = float_from_bits((size << 13) + (112 << 23));
    const float value = size < 0x400 ? (float)(int32_t)size * 0x1p-24f : normal;
    return half >> 15 ? -value : value;
}

bool tensor_to_floats(const Tensor *tensor, float *restrict values)
{
    const size_t count = tensor->rows * tensor->columns;
    const uint8_t *data = tensor->data;
    if (tensor->type == TENSOR_I8)
        for (size_t i = 0; i < count; i++)
            values[i] = (int8_t)data[i];
    if (tensor->type == TENSOR_F16)
        for (size_t i = 0; i < count; i++)
            values[i] = float_from_half(get_le(data + 2 * i, 2));
    if (tensor->type == TENSOR_F32)
        for (size_t i = 0; i < count; i++)
            values[i] = float_from_bits(get_le(data + 4 * i, 4));
    const float beyond = tensor->type == TENSOR_F16 ? 0x1p16f : INFINITY;
    int finite = 1;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) < beyond;
    return finite;
}
