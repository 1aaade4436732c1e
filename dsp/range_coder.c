#include "dsp/range_coder.h"

#define RANGE_FLOOR (1u << 24)

void range_encoder_init(RangeEncoder *encoder, uint8_t *bytes, size_t capacity)
{
    *encoder = (RangeEncoder){.bytes = bytes, .capacity = capacity, .range = UINT32_MAX};
}

static void emit_top_byte(RangeEncoder *encoder)
{
    if (encoder->size < encoder->capacity)
        encoder->bytes[encoder->size] = encoder->low >> 24;
    encoder->size++;
    encoder->low <<= 8;
}

static void carry(RangeEncoder *encoder)
{
    if (encoder->size > encoder->capacity)
        return;
    for (size_t i = encoder->size; i-- > 0;)
        if (++encoder->bytes[i] != 0)
            break;
}

void range_encode(RangeEncoder *encoder, const uint32_t *cumulative, int count, int symbol)
{
    const uint32_t unit = encoder->range / cumulative[count], start = unit * cumulative[symbol];
    encoder->low += start;
    if (encoder->low < start)
        carry(encoder);
    encoder->range = unit * (cumulative[symbol + 1] - cumulative[symbol]);
    for (; encoder->range < RANGE_FLOOR; encoder->range <<= 8)
        emit_top_byte(encoder);
}

size_t range_encoder_finish(RangeEncoder *encoder)
{
    for (int i = 0; i < 4; i++)
        emit_top_byte(encoder);
    return encoder->size;
}

static void take_byte(RangeDecoder *decoder)
{
    const uint8_t byte = decoder->used < decoder->size ? decoder->bytes[decoder->used] : 0;
    decoder->offset = decoder->offset << 8 | byte;
    decoder->used++;
}

void range_decoder_init(RangeDecoder *decoder, const uint8_t *bytes, size_t size)
{
    *decoder = (RangeDecoder){.bytes = bytes, .size = size, .range = UINT32_MAX};
    for (int i = 0; i < 4; i++)
        take_byte(decoder);
}

int range_decode(RangeDecoder *decoder, const uint32_t *cumulative, int count)
{
    decoder->overrun = decoder->used > decoder->size;
    const uint32_t unit = decoder->range / cumulative[count], target = decoder->offset / unit;
    int symbol = 0;
    for (int end = count; end - symbol > 1;) {
        const int middle = (symbol + end) / 2;
        if (cumulative[middle] <= target)
            symbol = middle;
        else
            end = middle;
    }
    decoder->offset -= unit * cumulative[symbol];
    decoder->range = unit * (cumulative[symbol + 1] - cumulative[symbol]);
    for (; decoder->range < RANGE_FLOOR; decoder->range <<= 8)
        take_byte(decoder);
    return symbol;
}
