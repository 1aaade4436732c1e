#include "dsp/kernels/fixed.h"

#include <assert.h>
#include <math.h>

#include "dsp/kernels/kernels.h"
#include "dsp/kernels/wide_loops.h"

static_assert(-3 >> 1 == -2, "right shifts must round down");

enum { EXP_BITS = 16 };

/* Keeps the low 32 bits, as the SIMD versions do. Only absurd weights overflow them. */
static int32_t shift_rounding(int64_t x, int bits)
{
    return (int32_t)(uint32_t)((x + ((int64_t)1 << (bits - 1))) >> bits);
}

static int32_t multiply(int32_t a, int32_t b, int bits)
{
    return fixed_saturate(shift_rounding((int64_t)a * b, bits));
}

/* Rounds down. The floating-point root is only a first guess, so it cannot change the result. */
static uint32_t square_root(uint64_t x)
{
    uint64_t root = (uint64_t)(int64_t)sqrt((double)(int64_t)x);
    while (root * root > x)
        root--;
    while ((root + 1) * (root + 1) <= x)
        root++;
    return (uint32_t)root;
}

/* e^-x with EXP_BITS fractional bits, for x >= 0: a cubic for 2^-fraction, then a shift. */
static int32_t exp_negative(int32_t x)
{
    const int32_t twos = (x < 12 * FIXED_ONE ? x : 12 * FIXED_ONE) * 23637 >> 14;
    const int32_t fraction = twos % FIXED_ONE;
    int32_t y = 15144 - (2586 * fraction >> FIXED_BITS);
    y = 45326 - (y * fraction >> FIXED_BITS);
    y = (1 << EXP_BITS) - (y * fraction >> FIXED_BITS);
    return y >> (twos / FIXED_ONE);
}

static int32_t largest(const int32_t *x, int count)
{
    int32_t top = x[0];
    for (int i = 1; i < count; i++)
        top = x[i] > top ? x[i] : top;
    return top;
}

int fixed_bits_to_drop(int32_t peak, int32_t limit)
{
    int dropped = 0;
    while (peak >> dropped >= limit)
        dropped++;
    return dropped;
}

int32_t fixed_inverse_deviation(int64_t squares, int count)
{
    const int64_t epsilon = 168; /* 1e-5 */
    return (int32_t)(((int64_t)1 << 36) / square_root((squares / count + epsilon) << 8));
}

int32_t fixed_attention_scale(int count)
{
    return (int32_t)((1u << 2 * FIXED_BITS) / square_root((uint64_t)count << 2 * FIXED_BITS));
}

int32_t fixed_inverse_total(const int32_t *weights, int count)
{
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    assert(total > 0);
    return (int32_t)(((int64_t)1 << (EXP_BITS + 20)) / total);
}

static void weigh(int32_t *out, const int32_t *logits, int count)
{
    const int32_t top = largest(logits, count);
    for (int i = 0; i < count; i++)
        out[i] = exp_negative(top - logits[i]);
}

/* Turns dot products of `count` terms into attention weights with EXP_BITS fractional bits. */
static void softmax(int32_t *scores, int slots, int count)
{
    const int32_t scale = fixed_attention_scale(count);
    for (int slot = 0; slot < slots; slot++)
        scores[slot] = multiply(scores[slot], scale, FIXED_BITS);
    weigh(scores, scores, slots);
    const int32_t share = fixed_inverse_total(scores, slots);
    for (int slot = 0; slot < slots; slot++)
        scores[slot] = multiply(scores[slot], share, 20);
}

static int narrow(int16_t *out, const int32_t *in, int32_t limit, int count)
{
    int32_t peak = 0;
    for (int i = 0; i < count; i++) {
        const int32_t size = in[i] < 0 ? -in[i] : in[i];
        peak = size > peak ? size : peak;
    }
    const int dropped = fixed_bits_to_drop(peak, limit);
    for (int i = 0; i < count; i++)
        out[i] = (int16_t)((in[i] + (1 << dropped >> 1)) >> dropped);
    return dropped;
}

static void widen(int32_t *out, const int32_t *sums, int dropped, const int32_t *scale,
                  const int32_t *bias, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = fixed_saturate(multiply(sums[i], scale[i], FIXED_SCALE_BITS - dropped) + bias[i]);
}

static void add(int32_t *x, const int32_t *addend, int count)
{
    for (int i = 0; i < count; i++)
        x[i] = fixed_saturate(x[i] + addend[i]);
}

static void relu(int32_t *x, int count)
{
    for (int i = 0; i < count; i++)
        x[i] = x[i] > 0 ? x[i] : 0;
}

static void layer_norm(int32_t *out, const int32_t *in, const int32_t *gain, const int32_t *bias,
                       int count)
{
    int64_t sum = 0, squares = 0;
    for (int i = 0; i < count; i++)
        sum += in[i];
    const int32_t mean = (int32_t)(sum / count);
    for (int i = 0; i < count; i++)
        squares += (int64_t)(in[i] - mean) * (in[i] - mean);
    const int32_t inverse = fixed_inverse_deviation(squares, count);
    for (int i = 0; i < count; i++)
        out[i] = fixed_saturate(multiply(multiply(in[i] - mean, inverse, 20), gain[i], FIXED_BITS) +
                                bias[i]);
}

static void rotate(int32_t *x, const int32_t *turns, int count)
{
    for (int i = 0; i < count; i += 2) {
        const int64_t a = x[i], b = x[i + 1];
        x[i] = fixed_saturate(shift_rounding(a * turns[i] - b * turns[i + 1], FIXED_BITS));
        x[i + 1] = fixed_saturate(shift_rounding(a * turns[i + 1] + b * turns[i], FIXED_BITS));
    }
}

static void attend(int32_t *out, const int32_t *query, const int32_t *keys, const int32_t *values,
                   int32_t *scores, int slots, int count)
{
    for (int slot = 0; slot < slots; slot++) {
        int64_t dot = 0;
        for (int i = 0; i < count; i++)
            dot += (int64_t)query[i] * keys[slot * count + i];
        scores[slot] = fixed_saturate(dot >> FIXED_BITS);
    }
    softmax(scores, slots, count);
    for (int i = 0; i < count; i++) {
        int64_t mix = 0;
        for (int slot = 0; slot < slots; slot++)
            mix += (int64_t)scores[slot] * values[slot * count + i];
        out[i] = fixed_saturate(shift_rounding(mix, EXP_BITS));
    }
}

const FixedKernels fixed_kernels_c = {narrow, widen, add, relu, layer_norm, rotate, attend, weigh};

static void accumulate(const FixedKernels *kernels, uint32_t *cumulative, const int32_t *logits,
                       int count)
{
    if (count % LANES)
        weigh((int32_t *)cumulative + 1, logits, count);
    else
        kernels->weigh((int32_t *)cumulative + 1, logits, count);
    uint32_t total = 0;
    for (int i = 0; i < count; i++)
        total += cumulative[i + 1];
    assert(total > 0);
    const uint64_t share = ((uint64_t)(FIXED_FREQUENCY_TOTAL - count) << 32) / total;
    uint32_t sum = cumulative[0] = 0;
    for (int i = 0; i < count; i++)
        cumulative[i + 1] = sum += 1 + (uint32_t)(cumulative[i + 1] * share >> 32);
}

WIDE_LOOPS void fixed_frequencies(const FixedKernels *kernels, uint32_t *cumulative,
                                  const int32_t *logits, int count)
{
    /* Most fields are base-4 digits, and a constant count lets the loop become one vector. */
    if (count == 4)
        accumulate(kernels, cumulative, logits, 4);
    else
        accumulate(kernels, cumulative, logits, count);
}
