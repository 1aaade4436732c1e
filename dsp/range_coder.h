/*
 * A range coder with 32 bits of range and bytewise output.
 *
 * A distribution is count + 1 cumulative frequencies that rise strictly from 0 to at most 2^16.
 * The decoder reads exactly the bytes that the encoder wrote, so a cut block shows where it ends.
 */
#ifndef DSP_RANGE_CODER_H
#define DSP_RANGE_CODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    size_t capacity, size;
    uint32_t low, range;
} RangeEncoder;

typedef struct {
    const uint8_t *bytes;
    size_t size, used;
    uint32_t offset, range;
    bool overrun; /* a symbol depended on bytes past the end, so it and all later ones are wrong */
} RangeDecoder;

void range_encoder_init(RangeEncoder *encoder, uint8_t *bytes, size_t capacity);
void range_encode(RangeEncoder *encoder, const uint32_t *cumulative, int count, int symbol);
/* Returns the coded size. If that exceeds the capacity, the output is invalid. */
size_t range_encoder_finish(RangeEncoder *encoder);

void range_decoder_init(RangeDecoder *decoder, const uint8_t *bytes, size_t size);
/* Returns a symbol below `count`, whatever the bytes are. */
int range_decode(RangeDecoder *decoder, const uint32_t *cumulative, int count);

#endif
