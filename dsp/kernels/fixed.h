/*
 * Fixed-point arithmetic for the heads. It uses integers alone, so that every CPU and compiler
 * computes the same probabilities. A change to any result here breaks stored streams.
 */
#ifndef DSP_KERNELS_FIXED_H
#define DSP_KERNELS_FIXED_H

#include <stdint.h>

enum {
    FIXED_BITS = 12,
    FIXED_ONE = 1 << FIXED_BITS,
    /* Results saturate here, which keeps every intermediate within 64 bits. */
    FIXED_MAX = 1024 * FIXED_ONE,
    /* A matrix row's scale has this many fractional bits, and is at most 1/2. */
    FIXED_SCALE_BITS = 30,
    /* The largest total of a symbol frequency table. */
    FIXED_FREQUENCY_TOTAL = 1 << 16,
};

static inline int32_t fixed_clamp(int64_t x, int32_t low, int32_t high)
{
    return (int32_t)(x < low ? low : x > high ? high : x);
}

static inline int32_t fixed_saturate(int64_t x)
{
    return fixed_clamp(x, -FIXED_MAX, FIXED_MAX);
}

static inline float fixed_to_float(int32_t x)
{
    return (float)x / FIXED_ONE;
}

/*
 * Rounds half away from 0, using only exact float operations, so every CPU agrees. `x` is finite.
 * The result is clamped to +-limit, which is a power of two below 2^30.
 */
static inline int32_t fixed_from_float(float x, int bits, int32_t limit)
{
    const float scaled = x * (float)(1u << bits), top = (float)limit;
    const float below = scaled < top ? scaled : top, within = below > -top ? below : -top;
    const int32_t halves = (int32_t)(2 * within);
    return (halves + (halves >= 0)) >> 1;
}

/* The fixed-point kernels. The rules for counts are those of Kernels. */
typedef struct {
    /* Drops as few low bits as bring every value within `limit`, and returns how many. */
    int (*narrow)(int16_t *out, const int32_t *in, int32_t limit, int count);
    /* out = (sums << dropped) * scale + bias */
    void (*widen)(int32_t *out, const int32_t *sums, int dropped, const int32_t *scale,
                  const int32_t *bias, int count);
    /* `count` need not be a multiple of LANES. */
    void (*add)(int32_t *x, const int32_t *addend, int count);
    void (*relu)(int32_t *x, int count);
    void (*layer_norm)(int32_t *out, const int32_t *in, const int32_t *gain, const int32_t *bias,
                       int count);
    /* RoPE: rotates adjacent pairs by the (cosine, sine) pairs in `turns`. */
    void (*rotate)(int32_t *x, const int32_t *turns, int count);
    /* For any number of slots. `scores` has room for PADDED(slots). */
    void (*attend)(int32_t *out, const int32_t *query, const int32_t *keys, const int32_t *values,
                   int32_t *scores, int slots, int count);
    /* out = e^(logits - their largest), with 16 fractional bits. */
    void (*weigh)(int32_t *out, const int32_t *logits, int count);
} FixedKernels;

extern const FixedKernels fixed_kernels_c;

/* The scalar steps that every version of the kernels shares. */
int fixed_bits_to_drop(int32_t peak, int32_t limit);
/* 1 / standard deviation, with 20 fractional bits. */
int32_t fixed_inverse_deviation(int64_t squares, int count);
/* 1 / sqrt(count), for dot products of that many terms. */
int32_t fixed_attention_scale(int count);
/* 1 / the sum of weigh()'s results, with 20 fractional bits. */
int32_t fixed_inverse_total(const int32_t *weights, int count);

/* Turns `count` logits into count + 1 cumulative frequencies. No symbol's frequency is 0. */
void fixed_frequencies(const FixedKernels *kernels, uint32_t *cumulative, const int32_t *logits,
                       int count);

#endif
