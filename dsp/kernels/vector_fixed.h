/*
 * The vector versions of the fixed-point kernels, which give exactly what fixed.c does. Besides
 * vector.h, the including file supplies larger_ints, smaller_ints and multiply_even, which gives
 * the signed 64-bit products of the even lanes.
 */
#ifndef DSP_KERNELS_VECTOR_FIXED_H
#define DSP_KERNELS_VECTOR_FIXED_H

#include "dsp/kernels/fixed.h"

INLINE Ints load_ints(const int32_t *from)
{
    return (Ints)load(from);
}

INLINE Ints saturate(Ints x)
{
    return smaller_ints(larger_ints(x, (Ints){0} - FIXED_MAX), (Ints){0} + FIXED_MAX);
}

INLINE Ints odd_lanes(Ints x)
{
    return (Ints)((Longs)x >> 32);
}

/* Rounds the 64-bit results of the even and the odd lanes back into one vector. */
INLINE Ints join(Longs even, Longs odd, int bits)
{
    const uint64_t half = (uint64_t)1 << (bits - 1);
    return saturate((Ints)(((even + half) >> bits & UINT32_MAX) | (odd + half) >> bits << 32));
}

INLINE Ints multiply_ints(Ints a, Ints b, int bits)
{
    return join(multiply_even(a, b), multiply_even(odd_lanes(a), odd_lanes(b)), bits);
}

INLINE Longs multiply_and_pair(Ints a, Ints b)
{
    return multiply_even(a, b) + multiply_even(odd_lanes(a), odd_lanes(b));
}

INLINE int64_t sum_longs(Longs x)
{
    x += WIDTH > 8 ? (Longs)SHUFFLE((Ints)x, (Ints)x, FLIPPED, 8) : (Longs){0};
    x += WIDTH > 4 ? (Longs)SHUFFLE((Ints)x, (Ints)x, FLIPPED, 4) : (Longs){0};
    x += (Longs)SHUFFLE((Ints)x, (Ints)x, FLIPPED, 2);
    return (int64_t)x[0];
}

INLINE int32_t largest_int(Ints x)
{
    FOLD(x, larger_ints);
    return x[0];
}

static int narrow_fixed(int16_t *out, const int32_t *in, int32_t limit, int count)
{
    Ints peaks = {0};
    for (int i = 0; i < count; i += WIDTH)
        peaks = larger_ints(peaks, larger_ints(load_ints(in + i), -load_ints(in + i)));
    const int dropped = fixed_bits_to_drop(largest_int(peaks), limit);
    for (int i = 0; i < count; i += WIDTH)
        store_shorts(out + i, (load_ints(in + i) + (1 << dropped >> 1)) >> dropped);
    return dropped;
}

static void widen_fixed(int32_t *out, const int32_t *sums, int dropped, const int32_t *scale,
                        const int32_t *bias, int count)
{
    for (int i = 0; i < count; i += WIDTH) {
        const Ints scaled =
            multiply_ints(load_ints(sums + i), load_ints(scale + i), FIXED_SCALE_BITS - dropped);
        store(out + i, (Floats)saturate(scaled + load_ints(bias + i)));
    }
}

static void add_fixed(int32_t *x, const int32_t *addend, int count)
{
    const int whole = count / WIDTH * WIDTH;
    for (int i = 0; i < whole; i += WIDTH)
        store(x + i, (Floats)saturate(load_ints(x + i) + load_ints(addend + i)));
    for (int i = whole; i < count; i++)
        x[i] = fixed_saturate(x[i] + addend[i]);
}

static void relu_fixed(int32_t *x, int count)
{
    for (int i = 0; i < count; i += WIDTH)
        store(x + i, (Floats)larger_ints(load_ints(x + i), (Ints){0}));
}

static void layer_norm_fixed(int32_t *out, const int32_t *in, const int32_t *gain,
                             const int32_t *bias, int count)
{
    Longs sums = {0}, squares = {0};
    for (int i = 0; i < count; i += WIDTH)
        sums += multiply_and_pair(load_ints(in + i), (Ints){0} + 1);
    const int32_t mean = (int32_t)(sum_longs(sums) / count);
    for (int i = 0; i < count; i += WIDTH)
        squares += multiply_and_pair(load_ints(in + i) - mean, load_ints(in + i) - mean);
    const Ints inverse = (Ints){0} + fixed_inverse_deviation(sum_longs(squares), count);
    for (int i = 0; i < count; i += WIDTH) {
        const Ints normal = multiply_ints(load_ints(in + i) - mean, inverse, 20);
        store(out + i, (Floats)saturate(multiply_ints(normal, load_ints(gain + i), FIXED_BITS) +
                                        load_ints(bias + i)));
    }
}

static void rotate_fixed(int32_t *x, const int32_t *turns, int count)
{
    for (int i = 0; i < count; i += WIDTH) {
        const Ints a = load_ints(x + i), b = odd_lanes(a), cosine = load_ints(turns + i),
                   sine = odd_lanes(cosine);
        store(x + i, (Floats)join(multiply_even(a, cosine) - multiply_even(b, sine),
                                  multiply_even(a, sine) + multiply_even(b, cosine), FIXED_BITS));
    }
}

static void weigh_fixed(int32_t *out, const int32_t *logits, int count)
{
    Ints tops = load_ints(logits);
    for (int i = WIDTH; i < count; i += WIDTH)
        tops = larger_ints(tops, load_ints(logits + i));
    const int32_t top = largest_int(tops);
    for (int i = 0; i < count; i += WIDTH) {
        const Ints below = smaller_ints(top - load_ints(logits + i), (Ints){0} + 12 * FIXED_ONE);
        const Ints twos = below * 23637 >> 14, fraction = twos & (FIXED_ONE - 1);
        Ints y = 15144 - (2586 * fraction >> FIXED_BITS);
        y = 45326 - (y * fraction >> FIXED_BITS);
        y = 65536 - (y * fraction >> FIXED_BITS);
        store(out + i, (Floats)(y >> (twos >> FIXED_BITS)));
    }
}

INLINE void scale_ints(int32_t *x, int32_t factor, int bits, int count)
{
    for (int i = 0; i < count; i += WIDTH)
        store(x + i, (Floats)multiply_ints(load_ints(x + i), (Ints){0} + factor, bits));
}

static void attend_fixed(int32_t *out, const int32_t *query, const int32_t *keys,
                         const int32_t *values, int32_t *scores, int slots, int count)
{
    /* The padding gets the lowest possible score, so it is never the maximum. */
    const int padded = (slots + WIDTH - 1) / WIDTH * WIDTH;
    store(scores + padded - WIDTH, (Floats)((Ints){0} - FIXED_MAX));
    for (int slot = 0; slot < slots; slot++, keys += count) {
        Longs dot = {0};
        for (int i = 0; i < count; i += WIDTH)
            dot += multiply_and_pair(load_ints(query + i), load_ints(keys + i));
        scores[slot] = fixed_saturate(sum_longs(dot) >> FIXED_BITS);
    }
    scale_ints(scores, fixed_attention_scale(count), FIXED_BITS, padded);
    weigh_fixed(scores, scores, padded);
    scale_ints(scores, fixed_inverse_total(scores, slots), 20, padded);
    for (int i = 0; i < count; i += WIDTH) {
        Longs even = {0}, odd = {0};
        for (int slot = 0; slot < slots; slot++) {
            const Ints weight = (Ints){0} + scores[slot],
                       value = load_ints(values + slot * count + i);
            even += multiply_even(value, weight);
            odd += multiply_even(odd_lanes(value), weight);
        }
        store(out + i, (Floats)join(even, odd, 16));
    }
}

static const FixedKernels fixed_kernels_vector = {narrow_fixed, widen_fixed,      add_fixed,
                                                  relu_fixed,   layer_norm_fixed, rotate_fixed,
                                                  attend_fixed, weigh_fixed};

#endif
