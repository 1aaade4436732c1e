/*
 * The body of the vector kernels, built once per instruction set. The including file supplies
 * vector.h, the tile size that its registers hold, and these:
 *
 *   multiply_add, larger, nearest, sum_lanes
 *   load_weight_pairs    2 * WIDTH int8 weights, widened to 16 bits
 *   multiply_add_pairs   adds to each lane the two products of its 16-bit halves
 */
#ifndef DSP_VECTOR_KERNELS_H
#define DSP_VECTOR_KERNELS_H

#include <math.h>

#include "dsp/kernels.h"
#include "dsp/vector_fixed.h"

#define UNROLL _Pragma("GCC unroll 16")

enum {
    PANEL_VECTORS = LANES / WIDTH,
    /* A lone token takes more panels at once, to have enough independent sums. */
    LONE_PANELS = 4,
    MAX_VECTORS = LONE_PANELS * PANEL_VECTORS,
};

typedef struct {
    void *out;
    const void *in, *weights;
    size_t rows, columns;
    bool int8;
} Product;

/*
 * One step takes a float column or a pair of int8 columns. Either way a token's input is four
 * bytes, a lane's sum is four bytes, and only the weights' load and the multiply differ.
 */
INLINE void multiply_tile(Product p, size_t token, size_t row, int tokens, int panels)
{
    const size_t steps = p.int8 ? p.columns / 2 : p.columns, lane_bytes = p.int8 ? 2 : 4;
    const char *in = (const char *)p.in + token * steps * 4;
    const int8_t *weights = (const int8_t *)p.weights + row * steps * lane_bytes;
    const int vectors = panels * PANEL_VECTORS;
    /* One of the two is used. Sums that changed type at each step would not stay in registers. */
    Floats real[TILE_TOKENS][MAX_VECTORS] = {0};
    Ints whole[TILE_TOKENS][MAX_VECTORS] = {0};
    for (size_t step = 0; step < steps; step++) {
        Ints x[TILE_TOKENS];
        UNROLL
        for (int t = 0; t < tokens; t++) {
            int32_t word;
            memcpy(&word, in + (t * steps + step) * 4, sizeof word);
            x[t] = word + (Ints){0};
        }
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const size_t lane =
                (v / PANEL_VECTORS * steps + step) * LANES + v % PANEL_VECTORS * WIDTH;
            const int8_t *from = weights + lane * lane_bytes;
            UNROLL
            for (int t = 0; t < tokens; t++) {
                if (p.int8)
                    whole[t][v] = multiply_add_pairs(load_weight_pairs(from), x[t], whole[t][v]);
                else
                    real[t][v] = multiply_add(load(from), (Floats)x[t], real[t][v]);
            }
        }
    }
    UNROLL
    for (int t = 0; t < tokens; t++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            store((char *)p.out + ((token + t) * p.rows + row + v * WIDTH) * 4,
                  p.int8 ? (Floats)whole[t][v] : real[t][v]);
    }
}

INLINE void multiply_tokens(Product p, size_t token, int tokens, int panels)
{
    size_t row = 0;
    for (; row + panels * LANES <= p.rows; row += panels * LANES)
        multiply_tile(p, token, row, tokens, panels);
    for (; panels > 2 && row + 2 * LANES <= p.rows; row += 2 * LANES)
        multiply_tile(p, token, row, tokens, 2);
    for (; row < p.rows; row += LANES)
        multiply_tile(p, token, row, tokens, 1);
}

INLINE void multiply(Product p, int tokens)
{
    int token = 0;
    for (; token + TILE_TOKENS <= tokens; token += TILE_TOKENS)
        multiply_tokens(p, token, TILE_TOKENS, TILE_PANELS);
    for (; token + 2 <= tokens; token += 2)
        multiply_tokens(p, token, 2, 2 * TILE_PANELS < LONE_PANELS ? 2 * TILE_PANELS : LONE_PANELS);
    if (token < tokens)
        multiply_tokens(p, token, 1, LONE_PANELS);
}

static void matmul_f32_vector(float *out, const float *in, const float *weights, int tokens,
                              int rows, int columns)
{
    multiply((Product){out, in, weights, rows, columns, false}, tokens);
}

static void matmul_i8_vector(int32_t *out, const int16_t *in, const int8_t *weights, int tokens,
                             int rows, int columns)
{
    multiply((Product){out, in, weights, rows, columns, true}, tokens);
}

static float quantize_vector(int16_t *out, const float *in, int32_t limit, int count)
{
    Floats peaks = splat(1e-20f);
    for (int i = 0; i < count; i += WIDTH)
        peaks = larger(magnitude(load(in + i)), peaks);
    float peak = peaks[0];
    for (int i = 1; i < WIDTH; i++)
        peak = peaks[i] > peak ? peaks[i] : peak;
    const float scale = (float)limit / peak;
    for (int i = 0; i < count; i += WIDTH) {
        const Shorts steps = __builtin_convertvector(nearest(load(in + i) * scale), Shorts);
        memcpy(out + i, &steps, sizeof steps);
    }
    return peak / (float)limit;
}

static void dequantize_vector(float *out, const int32_t *sums, float step, const float *scale,
                              const float *bias, int count)
{
    for (int i = 0; i < count; i += WIDTH)
        store(out + i, multiply_add(to_floats((Ints)load(sums + i)) * step, load(scale + i),
                                    load(bias + i)));
}

static void layer_norm_vector(float *out, const float *in, const float *gain, const float *bias,
                              int count)
{
    Floats sums = {0}, squares = {0};
    for (int i = 0; i < count; i += WIDTH)
        sums += load(in + i);
    const float mean = sum_lanes(sums) / (float)count;
    for (int i = 0; i < count; i += WIDTH)
        squares = multiply_add(load(in + i) - mean, load(in + i) - mean, squares);
    const float scale = 1 / sqrtf(sum_lanes(squares) / (float)count + 1e-5f);
    for (int i = 0; i < count; i += WIDTH)
        store(out + i, multiply_add((load(in + i) - mean) * scale, load(gain + i), load(bias + i)));
}

/* `terms` start with the highest power's. */
INLINE Floats polynomial(Floats x, const float *terms, int count)
{
    Floats y = splat(terms[0]);
    UNROLL
    for (int i = 1; i < count; i++)
        y = multiply_add(y, x, splat(terms[i]));
    return y;
}

/* Stops at e^-60, far enough from the denormals that products do not reach them. */
INLINE Floats exp_lanes(Floats x)
{
    static const float taylor[] = {1 / 720.0f, 1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 0.5f, 1, 1};
    x = -larger(-larger(x, splat(-60)), splat(-88));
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

/* Half turns are taken out, which leaves an angle within a quarter turn of 0 and a sign. */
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

/* The normal tail by Abramowitz and Stegun's formula 7.1.26, which is good to 1.5e-7. */
static void gelu_vector(float *x, int count)
{
    static const float terms[] = {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f,
                                  0.254829592f};
    for (int i = 0; i < count; i += WIDTH) {
        const Floats v = load(x + i);
        const Floats t =
            1 / multiply_add(magnitude(v), splat(0.3275911f * (float)M_SQRT1_2), splat(1));
        const Floats tail = 0.5f * t * polynomial(t, terms, 5) * exp_lanes(-0.5f * v * v);
        store(x + i, v * choose(v < 0, tail, 1 - tail));
    }
}

static void attend_vector(float *out, const float *query, const float *keys, const float *values,
                          float *scores, int slots, int count)
{
    const float scale = 1 / sqrtf((float)count);
    float top = -INFINITY;
    for (int slot = 0; slot < slots; slot++, keys += count) {
        Floats dot = {0};
        for (int i = 0; i < count; i += WIDTH)
            dot = multiply_add(load(query + i), load(keys + i), dot);
        scores[slot] = sum_lanes(dot) * scale;
        top = scores[slot] > top ? scores[slot] : top;
    }
    for (int slot = slots; slot % WIDTH; slot++)
        scores[slot] = -INFINITY;
    Floats totals = {0};
    for (int slot = 0; slot < slots; slot += WIDTH) {
        store(scores + slot, exp_lanes(load(scores + slot) - top));
        totals += load(scores + slot);
    }
    const float share = 1 / sum_lanes(totals);
    for (int i = 0; i < count; i += WIDTH) {
        Floats mix = {0};
        for (int slot = 0; slot < slots; slot++)
            mix = multiply_add(splat(scores[slot]), load(values + slot * count + i), mix);
        store(out + i, mix * share);
    }
}

static float weighted_dot_vector(const float *weights, const float *a, const float *b, int count)
{
    Floats sums[PANEL_VECTORS] = {0};
    for (int start = 0; start < count; start += LANES) {
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++) {
            const int i = start + v * WIDTH;
            sums[v] = multiply_add(load(weights + i) * load(a + i), load(b + i), sums[v]);
        }
    }
    for (int v = 1; v < PANEL_VECTORS; v++)
        sums[0] += sums[v];
    return sum_lanes(sums[0]);
}

static void max_plus_vector(float *out, const float *in, const float *matrix, int inputs, int count)
{
    for (int j = 0; j < count; j += WIDTH) {
        /* Four chains, to hide the latency of each. */
        Floats best[4] = {splat(-INFINITY), splat(-INFINITY), splat(-INFINITY), splat(-INFINITY)};
        int i = 0;
        for (; i + 4 <= inputs; i += 4) {
            UNROLL
            for (int k = 0; k < 4; k++)
                best[k] = larger(best[k], load(matrix + (i + k) * count + j) + in[i + k]);
        }
        for (; i < inputs; i++)
            best[0] = larger(best[0], load(matrix + i * count + j) + in[i]);
        store(out + j, larger(larger(best[0], best[1]), larger(best[2], best[3])));
    }
}

static void use_vector_kernels(Kernels *kernels)
{
    kernels->matmul_f32 = matmul_f32_vector;
    kernels->matmul_i8 = matmul_i8_vector;
    kernels->quantize = quantize_vector;
    kernels->dequantize = dequantize_vector;
    kernels->layer_norm = layer_norm_vector;
    kernels->gelu = gelu_vector;
    kernels->attend = attend_vector;
    kernels->exp = exp_vector;
    kernels->log = log_vector;
    kernels->sincos = sincos_vector;
    kernels->weighted_dot = weighted_dot_vector;
    kernels->max_plus = max_plus_vector;
    kernels->fixed = fixed_kernels_vector;
}

#endif
