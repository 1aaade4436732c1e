#include "models/weights/tensor.h"

#include <string.h>

#include "dsp/bytes.h"

/* A limit on a tensor's values, low enough that its size in bytes or bits cannot overflow. */
#define MAX_VALUES (SIZE_MAX / 64)

bool tensor_type_named(TensorType *type, const char *name)
{
    static const char *const names[TENSOR_TYPES] = {"I8", "F16", "BF16", "F32"};
    for (*type = 0; *type < TENSOR_TYPES; ++*type)
        if (strcmp(name, names[*type]) == 0)
            return true;
    return false;
}

size_t tensor_item_size(TensorType type)
{
    return type == TENSOR_I8 ? 1 : type == TENSOR_F32 ? 4 : 2;
}

bool tensor_add_dimension(Tensor *tensor, size_t index, int64_t length)
{
    if (length < 1 || (uint64_t)length > MAX_VALUES / (tensor->rows * tensor->columns))
        return false;
    *(index == 0 ? &tensor->rows : &tensor->columns) *= (size_t)length;
    return true;
}

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Without branches, so that a loop of it vectorises. */
static float float_from_half(uint32_t half)
{
    const uint32_t size = half & 0x7FFF;
    const float normal = float_from_bits((size << 13) + (112 << 23));
    const float value = size < 0x400 ? (float)(int32_t)size * 0x1p-24f : normal;
    return half >> 15 ? -value : value;
}

/* Written this way because the compiler vectorises no other form well. */
static uint16_t get_short(const uint8_t *bytes)
{
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? value : __builtin_bswap16(value);
}

/* In all three formats, an exponent of all ones is an infinity or a NaN. */
static bool convert(TensorType type, const uint8_t *restrict data, size_t count,
                    float *restrict values)
{
    uint16_t bad = 0;
    for (size_t i = 0; type == TENSOR_I8 && i < count; i++)
        values[i] = (int8_t)data[i];
    for (size_t i = 0; type == TENSOR_F16 && i < count; i++) {
        values[i] = float_from_half(get_short(data + 2 * i));
        bad |= (get_short(data + 2 * i) & 0x7C00) + 0x400;
    }
    for (size_t i = 0; type == TENSOR_BF16 && i < count; i++) {
        values[i] = float_from_bits((uint32_t)get_short(data + 2 * i) << 16);
        bad |= (get_short(data + 2 * i) & 0x7F80) + 0x80;
    }
    uint32_t bad_float = 0;
    for (size_t i = 0; type == TENSOR_F32 && i < count; i++) {
        uint32_t bits;
        memcpy(&bits, data + 4 * i, sizeof bits);
        bits = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? bits : __builtin_bswap32(bits);
        values[i] = float_from_bits(bits);
        bad_float |= (bits & 0x7F800000) + 0x800000;
    }
    return !(bad >> 15) && !(bad_float >> 31);
}

static unsigned palette_index(const Palette *palette, size_t place)
{
    const size_t bit = place * palette->bits;
    const int bytes = bit % 8 + palette->bits > 8 ? 2 : 1;
    return get_le(palette->indices + bit / 8, bytes) >> bit % 8 & ((1u << palette->bits) - 1);
}

static bool look_up(const Tensor *tensor, size_t first, size_t count, float *values)
{
    const Palette *palette = &tensor->palette;
    const size_t entries = (size_t)1 << palette->bits;
    for (size_t place = first; place < first + count;) {
        const size_t group = place / palette->group, end = (group + 1) * palette->group;
        float table[256];
        if (!convert(tensor->type, tensor->data + group * entries * tensor_item_size(tensor->type),
                     entries, table))
            return false;
        for (; place < end && place < first + count; place++)
            *values++ = table[palette_index(palette, place)];
    }
    return true;
}

bool tensor_read(const Tensor *tensor, size_t first, size_t count, float *values)
{
    if (tensor->palette.indices)
        return look_up(tensor, first, count, values);
    return convert(tensor->type, tensor->data + first * tensor_item_size(tensor->type), count,
                   values);
}
