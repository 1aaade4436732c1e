/*
 * The inner loops. kernels.c defines each in plain C, and x86/ has faster versions.
 *
 * Every `count`, `rows` and `columns` is a multiple of LANES unless noted, so callers pad their
 * buffers. No pointer needs alignment. Integer kernels give the same result at every CPU level;
 * float kernels differ by rounding.
 */
#ifndef DSP_KERNELS_H
#define DSP_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "dsp/cpu.h"
#include "dsp/fixed.h"

enum { LANES = 16 };

#define PADDED(count) (((count) + LANES - 1) / LANES * LANES)

/* Matrices are packed in panels of LANES rows. These give the place of one weight. */
static inline size_t packed_f32_index(size_t row, size_t column, size_t columns)
{
    return (row / LANES * columns + column) * LANES + row % LANES;
}

/* Neighbouring columns stay together, for instructions that multiply and add pairs. */
static inline size_t packed_i8_index(size_t row, size_t column, size_t columns)
{
    return (row / LANES * columns + column / 2 * 2) * LANES + row % LANES * 2 + column % 2;
}

/* The largest 16-bit input whose products with `columns` int8 weights cannot overflow a sum. */
static inline int32_t matmul_i8_limit(int columns)
{
    const int32_t limit = INT32_MAX / 128 / columns;
    return limit < INT16_MAX ? limit : INT16_MAX;
}

typedef struct {
    /* out[tokens][rows] = in[tokens][columns] . weights, for any number of tokens. */
    void (*matmul_f32)(float *out, const float *in, const float *weights, int tokens, int rows,
                       int columns);
    void (*matmul_i8)(int32_t *out, const int16_t *in, const int8_t *weights, int tokens, int rows,
                      int columns);
    /* Scales `in` so that its largest magnitude is `limit`, and returns the size of one step. */
    float (*quantize)(int16_t *out, const float *in, int32_t limit, int count);
    /* out = sums * step * scale + bias */
    void (*dequantize)(float *out, const int32_t *sums, float step, const float *scale,
                       const float *bias, int count);

    void (*layer_norm)(float *out, const float *in, const float *gain, const float *bias,
                       int count);
    /* The exact form, with erf. */
    void (*gelu)(float *x, int count);
    /* One query over any number of `slots`, each of `count` values. Overwrites PADDED(slots)
     * scores. */
    void (*attend)(float *out, const float *query, const float *keys, const float *values,
                   float *scores, int slots, int count);

    void (*exp)(float *x, int count);
    /* For positive, normal numbers. */
    void (*log)(float *x, int count);
    /* For angles within a few thousand radians. */
    void (*sincos)(float *sines, float *cosines, const float *angles, int count);
    /* The sum of weights * a * b. */
    float (*weighted_dot)(const float *weights, const float *a, const float *b, int count);
    /* out[j] = the largest in[i] + matrix[i][j], for any number of `inputs`. */
    void (*max_plus)(float *out, const float *in, const float *matrix, int inputs, int count);

    FixedKernels fixed;
} Kernels;

/* The caller has checked cpu_supports(level). */
void kernels_init(Kernels *kernels, CpuLevel level);

void kernels_init_avx2(Kernels *kernels);
void kernels_init_avx512(Kernels *kernels);

#endif
