#include "src/formats/audio/pcm.h"

#include "dsp/bytes.h"
#include "dsp/kernels/wide_loops.h"

const char *const pcm_names[] = {"u8", "s16le", "s24le", "s32le", "f32le", "f64le", NULL};

int pcm_size(PcmEncoding encoding)
{
    static const int sizes[] = {1, 2, 3, 4, 4, 8};
    return sizes[encoding];
}

static inline float decode_sample(const uint8_t *bytes, size_t index, PcmEncoding encoding)
{
    union {
        uint32_t narrow_bits;
        uint64_t wide_bits;
        float narrow;
        double wide;
    } real;
    switch (encoding) {
    case PCM_U8:
        return (float)(bytes[index] - 128) * 0x1p-7f;
    case PCM_S16:
        return (float)(int16_t)get_le(bytes + 2 * index, 2) * 0x1p-15f;
    case PCM_S24:
        return (float)(int32_t)(get_le(bytes + 3 * index, 3) << 8) * 0x1p-31f;
    case PCM_S32:
        return (float)(int32_t)get_le(bytes + 4 * index, 4) * 0x1p-31f;
    case PCM_F32:
        real.narrow_bits = get_le(bytes + 4 * index, 4);
        return real.narrow;
    default:
        real.wide_bits = get_le(bytes + 8 * index, 8);
        return (float)real.wide;
    }
}

void pcm_decode(float *samples, const uint8_t *bytes, size_t count, PcmEncoding encoding)
{
    /* The usual case has a loop of its own, which the compiler vectorises. */
    for (size_t i = 0; encoding == PCM_S16 && i < count; i++)
        samples[i] = decode_sample(bytes, i, PCM_S16);
    for (size_t i = 0; encoding != PCM_S16 && i < count; i++)
        samples[i] = decode_sample(bytes, i, encoding);
}

/* A vectorisable pcm_integer(): adding 1.5 * 2^23 leaves the integer in the low bits. */
static inline uint32_t round_to_16_bits(float sample)
{
    const float x = sample * 0x1p15f, below = x > INT16_MAX ? INT16_MAX : x;
    const float shifted = (below < INT16_MIN ? INT16_MIN : below) + 0x1.8p23f;
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return bits;
}

WIDE_LOOPS void pcm_encode(uint8_t *bytes, const float *samples, size_t count, PcmEncoding encoding)
{
    for (size_t i = 0; encoding == PCM_S16 && i < count; i++)
        put_le(bytes + 2 * i, (uint16_t)round_to_16_bits(samples[i]), 2);
    for (size_t i = 0; encoding != PCM_S16 && i < count; i++) {
        if (encoding == PCM_S24)
            bytes = put_le(bytes, pcm_integer(samples[i], 0x1p23f), 3);
        else
            bytes = put_float_le(bytes, samples[i]);
    }
}
