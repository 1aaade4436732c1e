/*
 * The body of the vector kernels, built once per instruction set. The including file supplies
 * vector.h, the TILE_PANELS and TILE_TOKENS (2 or 6) that its registers hold, and these:
 *
 *   multiply_add, larger, smaller, nearest, sum_lanes
 *   store_shorts         for lanes that fit 16 bits
 *   store_bytes          for LANES lanes from 0 to 127
 *   load_weight_pairs    2 * WIDTH int8 weights, widened to 16 bits
 *   multiply_add_pairs   adds to each lane the two products of its 16-bit halves
 *   multiply_add_eights  adds to each lane the eight products of its bytes in two vectors of coarse
 *                        inputs and two of weights
 */
#ifndef DSP_KERNELS_VECTOR_KERNELS_H
#define DSP_KERNELS_VECTOR_KERNELS_H

#include <math.h>

#include "dsp/kernels/kernels.h"
#include "dsp/kernels/vector_fixed.h"
#include "dsp/kernels/vector_matmul.h"

/* The maximum of `least` and the values, or with `absolute` their magnitudes. */
INLINE float largest_of(const float *x, int count, bool absolute, float least)
{
    Floats tops[PANEL_VECTORS];
    for (int v = 0; v < PANEL_VECTORS; v++)
        tops[v] = splat(least);
    for (int i = 0; i < count; i += LANES) {
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++) {
            const Floats next = load(x + i + v * WIDTH);
            tops[v] = larger(absolute ? magnitude(next) : next, tops[v]);
        }
    }
    for (int v = 1; v < PANEL_VECTORS; v++)
        tops[0] = larger(tops[0], tops[v]);
    FOLD(tops[0], larger);
    return tops[0][0];
}

static float quantize_vector(int16_t *out, const float *in, int32_t limit, int count)
{
    const float peak = largest_of(in, count, true, 1e-20f), scale = (float)limit / peak;
    for (int i = 0; i < count; i += WIDTH)
        store_shorts(out + i, nearest(load(in + i) * scale));
    return peak / (float)limit;
}

static void dequantize_vector(float *out, const int32_t *sums, float step, const float *scale,
                              const float *bias, int count)
{
    for (int i = 0; i < count; i += WIDTH)
        store(out + i, multiply_add(to_floats((Ints)load(sums + i)) * step, load(scale + i),
                                    load(bias + i)));
}

static CoarseRange quantize_coarse_vector(uint8_t *out, const float *in, int count)
{
    Floats least = {0}, most = splat(1e-20f);
    for (int i = 0; i < count; i += LANES) {
        Floats low = load(in + i), high = low;
        UNROLL
        for (int v = 1; v < PANEL_VECTORS; v++) {
            low = smaller(low, load(in + i + v * WIDTH));
            high = larger(high, load(in + i + v * WIDTH));
        }
        least = smaller(low, least);
        most = larger(high, most);
    }
    FOLD(least, smaller);
    FOLD(most, larger);
    const float span = most[0] - least[0], scale = COARSE_MAX / span;
    for (int i = 0; i < count; i += LANES) {
        Ints steps[PANEL_VECTORS];
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            steps[v] = nearest((load(in + i + v * WIDTH) - least) * scale);
        store_bytes(out + i, steps);
    }
    return (CoarseRange){least[0], span * (1.0f / COARSE_MAX)};
}

static void dequantize_coarse_vector(float *out, const int32_t *sums, CoarseRange range,
                                     const float *totals, const float *scale, const float *bias,
                                     int count)
{
    for (int i = 0; i < count; i += WIDTH) {
        const Floats sum = multiply_add(to_floats((Ints)load(sums + i)), splat(range.step),
                                        load(totals + i) * range.least);
        store(out + i, multiply_add(sum, load(scale + i), load(bias + i)));
    }
}

static void layer_norm_vector(float *out, const float *in, const float *gain, const float *bias,
                              float epsilon, int count)
{
    Floats sums = {0}, squares = {0};
    for (int i = 0; i < count; i += WIDTH)
        sums += load(in + i);
    const float mean = sum_lanes(sums) / (float)count;
    for (int i = 0; i < count; i += WIDTH)
        squares = multiply_add(load(in + i) - mean, load(in + i) - mean, squares);
    const float scale = 1 / sqrtf(sum_lanes(squares) / (float)count + epsilon);
    for (int i = 0; i < count; i += WIDTH)
        store(out + i, multiply_add((load(in + i) - mean) * scale, load(gain + i), load(bias + i)));
}

static void rms_norm_vector(float *out, const float *in, const float *gain, float epsilon,
                            int count)
{
    Floats squares = {0};
    for (int i = 0; i < count; i += WIDTH)
        squares = multiply_add(load(in + i), load(in + i), squares);
    const float scale = 1 / sqrtf(sum_lanes(squares) / (float)count + epsilon);
    for (int i = 0; i < count; i += WIDTH)
        store(out + i, load(in + i) * scale * load(gain + i));
}

/* Horner's rule. `terms` starts with the coefficient of the highest power. */
INLINE Floats polynomial(Floats x, const float *terms, int count)
{
    Floats y = splat(terms[0]);
    UNROLL
    for (int i = 1; i < count; i++)
        y = multiply_add(y, x, splat(terms[i]));
    return y;
}

/* Clamps at e^-60, so that later products do not become denormal. */
INLINE Floats exp_lanes(Floats x)
{
    static const float taylor[] = {1 / 720.0f, 1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 0.5f, 1, 1};
    x = smaller(larger(x, splat(-60)), splat(88));
    const Ints twos = nearest(x * (float)M_LOG2E);
    /* ln 2 in two parts, the first of which multiplies exactly. */
    x = multiply_add(to_floats(twos), splat(-0.693359375f), x);
    x = multiply_add(to_floats(twos), splat(2.12194440e-4f), x);
    return polynomial(x, taylor, 7) * (Floats)((Bits)(twos + 127) << 23);
}

static void exp_vector(float *x, int count)
{
    for (int i = 0; i < count; i += WIDTH)
        store(x + i, exp_lanes(load(x + i)));
}

/* With the mantissa m in [sqrt 1/2, sqrt 2), ln m = 2 atanh((m - 1) / (m + 1)). */
static void log_vector(float *x, int count)
{
    static const float series[] = {2 / 9.0f, 2 / 7.0f, 2 / 5.0f, 2 / 3.0f, 2};
    for (int i = 0; i < count; i += WIDTH) {
        const Bits bits = (Bits)load(x + i);
        const Ints twos = (Ints)(bits - 0x3F3504F3) >> 23;
        const Floats mantissa = (Floats)(bits - ((Bits)twos << 23));
        const Floats s = (mantissa - 1) / (mantissa + 1);
        store(x + i, multiply_add(polynomial(s * s, series, 5), s, to_floats(twos) * (float)M_LN2));
    }
}

/* Range reduction removes multiples of pi, which leaves a sign and an angle within +-pi/2. */
static void sincos_vector(float *sines, float *cosines, const float *angles, int count)
{
    static const float sine[] = {-1 / 39916800.0f, 1 / 362880.0f, -1 / 5040.0f,
                                 1 / 120.0f,       -1 / 6.0f,     1};
    static const float cosine[] = {
        1 / 479001600.0f, -1 / 3628800.0f, 1 / 40320.0f, -1 / 720.0f, 1 / 24.0f, -0.5f, 1};
    for (int i = 0; i < count; i += WIDTH) {
        Floats x = load(angles + i);
        const Ints halves = nearest(x * (float)M_1_PI);
        x = multiply_add(to_floats(halves), splat(-3.140625f), x);
        x = multiply_add(to_floats(halves), splat(-9.67653589793e-4f), x);
        const Bits sign = (Bits)halves << 31;
        store(sines + i, (Floats)((Bits)(x * polynomial(x * x, sine, 6)) ^ sign));
        store(cosines + i, (Floats)((Bits)polynomial(x * x, cosine, 7) ^ sign));
    }
}

/* The normal tail by Abramowitz and Stegun's formula 7.1.28, which is good to 3e-7. */
static void gelu_vector(float *x, int count)
{
    static const float terms[] = {0.0000430638f,
                                  0.0002765672f,
                                  0.0001520143f,
                                  0.0092705272f,
                                  0.0422820123f,
                                  0.0705230784f,
                                  1};
    for (int i = 0; i < count; i += WIDTH) {
        /* Clamps at 10, where the tail is negligible, so that its denominator cannot overflow. */
        const Floats v = load(x + i), size = smaller(magnitude(v), splat(10));
        Floats power = polynomial(size * (float)M_SQRT1_2, terms, 7);
        UNROLL
        for (int squared = 0; squared < 4; squared++)
            power *= power;
        store(x + i, multiply_add(size / power, splat(-0.5f), larger(splat(0), v)));
    }
}

INLINE Floats times_sigmoid(Floats x, Floats of)
{
    return x / (1 + exp_lanes(-larger(of, splat(-60))));
}

static void gelu_tanh_vector(float *x, int count)
{
    for (int i = 0; i < count; i += WIDTH) {
        const Floats v = load(x + i);
        store(x + i, times_sigmoid(v, 2 * GELU_SLOPE * v * (1 + GELU_CUBIC * v * v)));
    }
}

static void swiglu_vector(float *out, const float *gate, const float *up, int count)
{
    for (int i = 0; i < count; i += WIDTH)
        store(out + i, times_sigmoid(load(gate + i), load(gate + i)) * load(up + i));
}

#include "dsp/kernels/vector_attention.h"
#include "dsp/kernels/vector_fft.h"
#include "dsp/kernels/vector_filters.h"

static void use_vector_kernels(Kernels *kernels)
{
    kernels->matmul_f32 = matmul_f32_vector;
    kernels->matmul_i8 = matmul_i8_vector;
    kernels->quantize = quantize_vector;
    kernels->dequantize = dequantize_vector;
    kernels->matmul_coarse = matmul_coarse_vector;
    kernels->quantize_coarse = quantize_coarse_vector;
    kernels->dequantize_coarse = dequantize_coarse_vector;
    kernels->layer_norm = layer_norm_vector;
    kernels->rms_norm = rms_norm_vector;
    kernels->gelu = gelu_vector;
    kernels->gelu_tanh = gelu_tanh_vector;
    kernels->swiglu = swiglu_vector;
    kernels->attend = attend_vector;
    kernels->attend_narrow = attend_narrow_vector;
    kernels->exp = exp_vector;
    kernels->log = log_vector;
    kernels->sincos = sincos_vector;
    kernels->dot = dot_vector;
    kernels->correlate = correlate_vector;
    kernels->fft = fft_vector;
    kernels->inverse_fft = inverse_fft_vector;
    kernels->fixed = fixed_kernels_vector;
}

#endif
