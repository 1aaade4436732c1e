/* The matrix products of vector_kernels.h, which says what the including file supplies. */
#ifndef DSP_KERNELS_VECTOR_MATMUL_H
#define DSP_KERNELS_VECTOR_MATMUL_H

#include "dsp/kernels/kernels.h"

enum {
    PANEL_VECTORS = LANES / WIDTH,
    /* With one or two tokens, more panels are taken at once, to hide the FMA latency. */
    LONE_PANELS = TILE_TOKENS > 2 ? 4 : 2,
    PAIR_PANELS = TILE_PANELS > 1 ? LONE_PANELS : LONE_PANELS / 2,
    MAX_VECTORS = LONE_PANELS * PANEL_VECTORS,
};

/*
 * One step takes a float column, two 16-bit columns or eight coarse ones. Either way a lane's sum
 * is four bytes, and only the loads and the multiply differ.
 */
typedef struct {
    void *out;
    const void *in, *weights;
    size_t steps, out_stride;
    size_t panel_steps; /* the distance between two panels */
    enum { FLOAT_WEIGHTS, SHORT_WEIGHTS, BYTE_WEIGHTS, COARSE_INPUTS } kind;
} Product;

INLINE size_t step_bytes(Product p)
{
    return LANES * (p.kind == COARSE_INPUTS ? 8 : p.kind == BYTE_WEIGHTS ? 2 : 4);
}

INLINE size_t input_bytes(Product p)
{
    return p.kind == COARSE_INPUTS ? 8 : 4;
}

INLINE Ints splat_word(const char *from)
{
    int32_t word;
    memcpy(&word, from, sizeof word);
    return word + (Ints){0};
}

/* Adds one step of a token's inputs, times one vector's weights. */
INLINE Ints multiply_add_step(Product p, const char *in, const int8_t *weights, Ints sums)
{
    if (p.kind == COARSE_INPUTS)
        return multiply_add_eights((Ints[]){splat_word(in), splat_word(in + 4)},
                                   (Ints[]){(Ints)load(weights), (Ints)load(weights + 4 * LANES)},
                                   sums);
    return multiply_add_pairs(p.kind == BYTE_WEIGHTS ? load_weight_pairs(weights)
                                                     : (Ints)load(weights),
                              splat_word(in), sums);
}

/* Also prefetches `pace` bytes a step, starting `ahead` bytes past each panel's start. */
INLINE void multiply_tile(Product p, size_t token, size_t row, int tokens, int panels, size_t ahead,
                          size_t pace)
{
    const size_t panel_bytes = p.panel_steps * step_bytes(p);
    const char *in = (const char *)p.in + token * p.steps * input_bytes(p);
    const int8_t *weights = (const int8_t *)p.weights + row / LANES * panel_bytes;
    /* Not a pointer, because the prefetch address runs past the matrix. */
    uintptr_t wanted = (uintptr_t)weights + ahead;
    const int vectors = panels * PANEL_VECTORS;
    /* Only one array is used. Sums that were cast at each step would spill from registers. */
    Floats real[TILE_TOKENS][MAX_VECTORS] = {0};
    Ints whole[TILE_TOKENS][MAX_VECTORS] = {0};
    for (size_t step = 0; step < p.steps; step++, weights += step_bytes(p), wanted += pace) {
        UNROLL
        for (int panel = 0; panel < panels; panel++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            __builtin_prefetch((const void *)(wanted + panel * panel_bytes), 0, 3);
        UNROLL
        for (int t = 0; t < tokens; t++) {
            const char *x = in + (t * p.steps + step) * input_bytes(p);
            UNROLL
            for (int v = 0; v < vectors; v++) {
                const int8_t *from = weights + v / PANEL_VECTORS * panel_bytes +
                                     v % PANEL_VECTORS * WIDTH * (p.kind == BYTE_WEIGHTS ? 2 : 4);
                if (p.kind == FLOAT_WEIGHTS)
                    real[t][v] = multiply_add(load(from), (Floats)splat_word(x), real[t][v]);
                else
                    whole[t][v] = multiply_add_step(p, x, from, whole[t][v]);
            }
        }
    }
    UNROLL
    for (int t = 0; t < tokens; t++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            store((char *)p.out + ((token + t) * p.out_stride + row + v * WIDTH) * 4,
                  p.kind == FLOAT_WEIGHTS ? real[t][v] : (Floats)whole[t][v]);
    }
}

/* Each weight is used only once or twice, so this is bound by memory bandwidth. */
INLINE void multiply_few(Product p, size_t rows, int tokens, int panels)
{
    enum { AHEAD = 1024 };
    size_t row = 0;
    for (; row + panels * LANES <= rows; row += panels * LANES)
        multiply_tile(p, 0, row, tokens, panels, AHEAD, step_bytes(p));
    for (; panels > 2 && row + 2 * LANES <= rows; row += 2 * LANES)
        multiply_tile(p, 0, row, tokens, 2, AHEAD, step_bytes(p));
    for (; row < rows; row += LANES)
        multiply_tile(p, 0, row, tokens, 1, AHEAD, step_bytes(p));
}

/* For three tokens or more, in equal tiles. Each tile prefetches a share of the next panels. */
INLINE void multiply_panels(Product p, size_t row, int tokens, int panels)
{
    /* A coarse step holds twice as many weights in registers, which leaves fewer for sums. */
    const int most = p.kind == COARSE_INPUTS && TILE_TOKENS > 4 ? 4 : TILE_TOKENS;
    const int tiles = (tokens + most - 1) / most;
    const size_t pace = (step_bytes(p) + tiles - 1) / tiles;
    size_t ahead = panels * p.panel_steps * step_bytes(p);
    for (int left = tiles, token = 0, size; left > 0; left--, token += size) {
        size = (tokens - token) / left;
        if (size == most)
            multiply_tile(p, token, row, most, panels, ahead, pace);
        else if (size == most - 1)
            multiply_tile(p, token, row, most - 1, panels, ahead, pace);
        else if (most > 2 && size == most - 2)
            multiply_tile(p, token, row, most - 2, panels, ahead, pace);
        else if (most > 4)
            multiply_tile(p, token, row, most - 3, panels, ahead, pace);
        ahead += pace * p.steps;
    }
}

INLINE void multiply(Product p, int tokens, size_t rows)
{
    size_t row = 0;
    if (tokens == 1) {
        multiply_few(p, rows, 1, LONE_PANELS);
    } else if (tokens == 2) {
        multiply_few(p, rows, 2, PAIR_PANELS);
    } else {
        for (; TILE_PANELS > 1 && row + TILE_PANELS * LANES <= rows; row += TILE_PANELS * LANES)
            multiply_panels(p, row, tokens, TILE_PANELS);
        for (; row < rows; row += LANES)
            multiply_panels(p, row, tokens, 1);
    }
}

/* The weights' panels have room for `capacity` columns. */
__attribute__((noinline)) static void
multiply_floats(float *out, const float *in, const float *weights, ProductShape shape, int capacity)
{
    multiply((Product){out, in, weights, shape.columns, shape.out_stride, capacity, FLOAT_WEIGHTS},
             shape.tokens, shape.rows);
}

static void matmul_f32_vector(float *out, const float *in, const float *weights, ProductShape shape)
{
    multiply_floats(out, in, weights, shape, shape.columns);
}

__attribute__((noinline)) static void multiply_bytes(void *out, const int16_t *in,
                                                     const int8_t *weights, ProductShape shape,
                                                     int capacity)
{
    multiply((Product){out, in, weights, shape.columns / 2, shape.out_stride, capacity / 2,
                       BYTE_WEIGHTS},
             shape.tokens, shape.rows);
}

static void multiply_shorts(void *out, const int16_t *in, const int16_t *weights,
                            ProductShape shape)
{
    const size_t steps = shape.columns / 2;
    multiply((Product){out, in, weights, steps, shape.out_stride, steps, SHORT_WEIGHTS},
             shape.tokens, shape.rows);
}

static void matmul_i8_vector(int32_t *out, const int16_t *in, const int8_t *weights,
                             ProductShape shape)
{
    multiply_bytes(out, in, weights, shape, shape.columns);
}

static void matmul_coarse_vector(int32_t *out, const uint8_t *in, const int8_t *weights,
                                 ProductShape shape)
{
    const size_t steps = shape.columns / 8;
    multiply((Product){out, in, weights, steps, shape.out_stride, steps, COARSE_INPUTS},
             shape.tokens, shape.rows);
}

#endif
