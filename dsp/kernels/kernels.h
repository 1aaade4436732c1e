/*
 * The inner loops. kernels.c defines each in plain C, and the folders have faster versions.
 *
 * Every `count`, `rows` and `columns` is a multiple of LANES unless noted, so callers pad their
 * buffers. No pointer needs alignment. Integer kernels give the same result at every CPU level;
 * float kernels differ by rounding.
 */
#ifndef DSP_KERNELS_KERNELS_H
#define DSP_KERNELS_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "dsp/kernels/cpu.h"
#include "dsp/kernels/fixed.h"

enum { LANES = 16 };

#define PADDED(count) (((count) + LANES - 1) / LANES * LANES)

/* Matrices are packed in panels of LANES rows. These two give the index of one weight. */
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

/*
 * Coarse inputs have 7 bits and no sign, so that one instruction multiplies twice as many. Their
 * products are first summed in 16 bits, by fours: columns 0, 1, 4 and 5 of every eight, and the
 * other four. The positive weights of such a four must total at most COARSE_WEIGHT_TOTAL, and so
 * must the negative ones.
 */
enum { COARSE_BITS = 7, COARSE_MAX = (1 << COARSE_BITS) - 1 };
enum { COARSE_WEIGHT_TOTAL = INT16_MAX / COARSE_MAX };

/* For coarse inputs, four neighbouring columns stay together. */
static inline size_t packed_coarse_index(size_t row, size_t column, size_t columns)
{
    return (row / LANES * columns + column / 4 * 4) * LANES + row % LANES * 4 + column % 4;
}

/* A coarse input q stands for least + q * step. */
typedef struct {
    float least, step;
} CoarseRange;

typedef struct {
    int tokens, rows, columns; /* any number of tokens */
    int out_stride;            /* the distance between two tokens' results */
} ProductShape;

/*
 * One head's KV cache: a ring of any number of slots, with room for PADDED(ring). Keys and values
 * are packed as matrices, in which a slot is a row of `keys` and a column of `values`.
 */
typedef struct {
    void *keys, *values;
    int size, ring; /* `size` is at most MAX_HEAD_SIZE */
    int filled;     /* slots from this one on are never visible */
} HeadCache;

/*
 * A narrow cache is quantised: 16-bit keys and 8-bit values, in the order of packed_i8_index(),
 * each matrix followed by its slots' scales. Keys need more bits, because softmax exponentiates
 * their error. Keys and queries are limited so that their dot products cannot overflow.
 */
enum { NARROW_KEY_LIMIT = 4095 };

static inline float *key_steps_of(const HeadCache *cache)
{
    return (float *)cache->keys + (size_t)cache->size / 2 * PADDED(cache->ring);
}

static inline float *value_steps_of(const HeadCache *cache)
{
    return (float *)cache->values + (size_t)cache->size / 4 * PADDED(cache->ring);
}

/* The slots that a query attends to: at least one, and they may wrap round the ring. */
typedef struct {
    int first, count;
} SlotRun;

enum { MAX_QUERIES = 36, MAX_HEAD_SIZE = 128 };

enum { VECTOR_FFT_SIZE = 2 * LANES * LANES };

/* Twiddle factors. Each table has its real parts, and then its imaginary ones. */
typedef struct {
    float matrix[2][LANES * LANES];       /* e^(-2 pi i row column / LANES^2) */
    float halves[2][VECTOR_FFT_SIZE / 4]; /* e^(-2 pi i k / VECTOR_FFT_SIZE) */
} FftTwiddles;

void fft_twiddles_init(FftTwiddles *twiddles);

#define GELU_SLOPE 0.7978845608f
#define GELU_CUBIC 0.044715f

typedef struct {
    /* out[tokens][rows] = in[tokens][columns] . weights */
    void (*matmul_f32)(float *out, const float *in, const float *weights, ProductShape shape);
    void (*matmul_i8)(int32_t *out, const int16_t *in, const int8_t *weights, ProductShape shape);
    /* Scales `in` so that its largest magnitude is `limit`, and returns the quantisation step. */
    float (*quantize)(int16_t *out, const float *in, int32_t limit, int count);
    /* out = sums * step * scale + bias */
    void (*dequantize)(float *out, const int32_t *sums, float step, const float *scale,
                       const float *bias, int count);

    /* The same three for coarse inputs. `totals` holds the sum of each row's weights. */
    void (*matmul_coarse)(int32_t *out, const uint8_t *in, const int8_t *weights,
                          ProductShape shape);
    CoarseRange (*quantize_coarse)(uint8_t *out, const float *in, int count);
    /* out = (sums * step + totals * least) * scale + bias */
    void (*dequantize_coarse)(float *out, const int32_t *sums, CoarseRange range,
                              const float *totals, const float *scale, const float *bias,
                              int count);

    void (*layer_norm)(float *out, const float *in, const float *gain, const float *bias,
                       float epsilon, int count);
    void (*rms_norm)(float *out, const float *in, const float *gain, float epsilon, int count);
    /* The exact form, with erf. */
    void (*gelu)(float *x, int count);
    void (*gelu_tanh)(float *x, int count);
    /* out = gate * sigmoid(gate) * up. `out` may be `gate`, or start anywhere before it. */
    void (*swiglu)(float *out, const float *gate, const float *up, int count);
    /* From 1 to MAX_QUERIES queries. `scores` has room for PADDED(cache->filled) for each. */
    void (*attend)(float *out, const float *queries, const SlotRun *visible, int count,
                   const HeadCache *cache, float *scores);
    /* The same for a narrow cache. */
    void (*attend_narrow)(float *out, const float *queries, const SlotRun *visible, int count,
                          const HeadCache *cache, float *scores);

    void (*exp)(float *x, int count);
    /* For positive, normal numbers. */
    void (*log)(float *x, int count);
    /* For angles within a few thousand radians. */
    void (*sincos)(float *sines, float *cosines, const float *angles, int count);

    float (*dot)(const float *a, const float *b, int count);
    /*
     * even[j] = the sum of window[n] * a[j - n] * b[j + n], over any number of taps n. For odd[j],
     * `b` is one sample later.
     */
    void (*correlate)(float *even, float *odd, const float *window, int taps, const float *a,
                      const float *b, int count);
    /*
     * Between VECTOR_FFT_SIZE samples and half as many bins, plus one. The first takes `length`
     * windowed samples, a multiple of 2 * LANES, and zeros for the rest. A round trip multiplies by
     * the size. Both are NULL in plain C, where dsp/signal/fft.c defines them.
     */
    void (*fft)(float *real, float *imaginary, const float *samples, const float *window,
                int length, const FftTwiddles *twiddles);
    void (*inverse_fft)(float *samples, const float *real, const float *imaginary,
                        const FftTwiddles *twiddles);

    FixedKernels fixed;
} Kernels;

/* The caller has checked cpu_supports(level). */
void kernels_init(Kernels *kernels, CpuLevel level);

void kernels_init_sse4(Kernels *kernels);
void kernels_init_avx2(Kernels *kernels);
void kernels_init_avx512(Kernels *kernels);
void kernels_init_avx512_vnni(Kernels *kernels);
void kernels_init_neon(Kernels *kernels);
void kernels_init_simd128(Kernels *kernels);

#endif
