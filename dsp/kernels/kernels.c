/* The kernels in plain C: the reference versions, and the fallback without SIMD. */
#include "dsp/kernels/kernels.h"

#include <math.h>
#include <string.h>

static void matmul_f32_c(float *out, const float *in, const float *weights, ProductShape shape)
{
    for (int row = 0; row < shape.rows; row += LANES) {
        const float *panel = weights + (size_t)row * shape.columns;
        for (int token = 0; token < shape.tokens; token++) {
            const float *x = in + (size_t)token * shape.columns;
            float sums[LANES] = {0};
            for (int column = 0; column < shape.columns; column++)
                for (int i = 0; i < LANES; i++)
                    sums[i] += panel[column * LANES + i] * x[column];
            memcpy(out + (size_t)token * shape.out_stride + row, sums, sizeof sums);
        }
    }
}

static void matmul_i8_c(int32_t *out, const int16_t *in, const int8_t *weights, ProductShape shape)
{
    for (int row = 0; row < shape.rows; row += LANES) {
        for (int token = 0; token < shape.tokens; token++) {
            const int16_t *x = in + (size_t)token * shape.columns;
            const int8_t *pairs = weights + (size_t)row * shape.columns;
            int32_t sums[LANES] = {0};
            for (int column = 0; column < shape.columns; column += 2, pairs += 2 * LANES)
                for (int i = 0; i < LANES; i++)
                    sums[i] += pairs[2 * i] * x[column] + pairs[2 * i + 1] * x[column + 1];
            memcpy(out + (size_t)token * shape.out_stride + row, sums, sizeof sums);
        }
    }
}

static float quantize_c(int16_t *out, const float *in, int32_t limit, int count)
{
    float peak = 1e-20f;
    for (int i = 0; i < count; i++)
        peak = fabsf(in[i]) > peak ? fabsf(in[i]) : peak;
    const float scale = (float)limit / peak;
    for (int i = 0; i < count; i++)
        out[i] = (int16_t)lrintf(in[i] * scale);
    return peak / (float)limit;
}

static void dequantize_c(float *out, const int32_t *sums, float step, const float *scale,
                         const float *bias, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (float)sums[i] * step * scale[i] + bias[i];
}

static void matmul_coarse_c(int32_t *out, const uint8_t *in, const int8_t *weights,
                            ProductShape shape)
{
    for (int row = 0; row < shape.rows; row += LANES) {
        for (int token = 0; token < shape.tokens; token++) {
            const uint8_t *x = in + (size_t)token * shape.columns;
            const int8_t *quads = weights + (size_t)row * shape.columns;
            int32_t sums[LANES] = {0};
            for (int column = 0; column < shape.columns; column += 4, x += 4)
                for (int i = 0; i < LANES; i++, quads += 4)
                    sums[i] +=
                        quads[0] * x[0] + quads[1] * x[1] + quads[2] * x[2] + quads[3] * x[3];
            memcpy(out + (size_t)token * shape.out_stride + row, sums, sizeof sums);
        }
    }
}

static CoarseRange quantize_coarse_c(uint8_t *out, const float *in, int count)
{
    float least = 0, most = 1e-20f;
    for (int i = 0; i < count; i++) {
        least = in[i] < least ? in[i] : least;
        most = in[i] > most ? in[i] : most;
    }
    const float scale = COARSE_MAX / (most - least);
    for (int i = 0; i < count; i++)
        out[i] = (uint8_t)lrintf((in[i] - least) * scale);
    return (CoarseRange){least, (most - least) * (1.0f / COARSE_MAX)};
}

static void dequantize_coarse_c(float *out, const int32_t *sums, CoarseRange range,
                                const float *totals, const float *scale, const float *bias,
                                int count)
{
    for (int i = 0; i < count; i++)
        out[i] = ((float)sums[i] * range.step + totals[i] * range.least) * scale[i] + bias[i];
}

static void layer_norm_c(float *out, const float *in, const float *gain, const float *bias,
                         float epsilon, int count)
{
    float mean = 0, variance = 0;
    for (int i = 0; i < count; i++)
        mean += in[i];
    mean /= (float)count;
    for (int i = 0; i < count; i++)
        variance += (in[i] - mean) * (in[i] - mean);
    const float scale = 1 / sqrtf(variance / (float)count + epsilon);
    for (int i = 0; i < count; i++)
        out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
}

static void rms_norm_c(float *out, const float *in, const float *gain, float epsilon, int count)
{
    float squares = 0;
    for (int i = 0; i < count; i++)
        squares += in[i] * in[i];
    const float scale = 1 / sqrtf(squares / (float)count + epsilon);
    for (int i = 0; i < count; i++)
        out[i] = in[i] * scale * gain[i];
}

static void gelu_c(float *x, int count)
{
    for (int i = 0; i < count; i++)
        x[i] *= 0.5f + 0.5f * erff(x[i] * (float)M_SQRT1_2);
}

static void gelu_tanh_c(float *x, int count)
{
    for (int i = 0; i < count; i++)
        x[i] *= 0.5f + 0.5f * tanhf(GELU_SLOPE * x[i] * (1 + GELU_CUBIC * x[i] * x[i]));
}

static void swiglu_c(float *out, const float *gate, const float *up, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}

static void attend_query(float *out, const float *query, SlotRun visible, const HeadCache *cache,
                         float *scores)
{
    const int size = cache->size, slots = PADDED(cache->filled);
    const float *values = cache->values, scale = 1 / sqrtf((float)size);
    matmul_f32_c(scores, query, cache->keys, (ProductShape){1, slots, size, slots});
    float top = -INFINITY, total = 0;
    for (int i = 0; i < visible.count; i++)
        top = fmaxf(top, scores[(visible.first + i) % cache->ring]);
    memset(out, 0, size * sizeof *out);
    for (int i = 0; i < visible.count; i++) {
        const int slot = (visible.first + i) % cache->ring;
        const float weight = expf((scores[slot] - top) * scale);
        total += weight;
        for (int start = 0; start < size; start += LANES) {
            const float *lanes = values + packed_f32_index(start, slot, PADDED(cache->ring));
            for (int j = 0; j < LANES; j++)
                out[start + j] += weight * lanes[j];
        }
    }
    for (int i = 0; i < size; i++)
        out[i] /= total;
}

static void attend_c(float *out, const float *queries, const SlotRun *visible, int count,
                     const HeadCache *cache, float *scores)
{
    for (int i = 0; i < count; i++)
        attend_query(out + i * cache->size, queries + i * cache->size, visible[i], cache, scores);
}

/* Quantises the attention weights to 16 bits, with each slot's scale folded in. */
static void attend_narrow_query(float *out, const float *query, SlotRun visible,
                                const HeadCache *cache, float *scores)
{
    const int size = cache->size, slots = PADDED(cache->filled);
    const float *key_steps = key_steps_of(cache), *value_steps = value_steps_of(cache);
    int16_t narrow[MAX_HEAD_SIZE] = {0};
    const float scale = quantize_c(narrow, query, NARROW_KEY_LIMIT, size) / sqrtf((float)size);
    float top = -INFINITY, total = 0, widest = 0;
    for (int slot = 0; slot < slots; slot++) {
        int32_t sum = 0;
        for (int i = 0; i < size; i++)
            sum += narrow[i] * ((const int16_t *)cache->keys)[packed_i8_index(slot, i, size)];
        scores[slot] = (float)sum * key_steps[slot];
        widest = fmaxf(widest, value_steps[slot]);
    }
    for (int i = 0; i < visible.count; i++)
        top = fmaxf(top, scores[(visible.first + i) % cache->ring]);
    const float step = widest / (float)matmul_i8_limit(slots);
    int32_t sums[MAX_HEAD_SIZE] = {0};
    for (int i = 0; i < visible.count; i++) {
        const int slot = (visible.first + i) % cache->ring;
        const float weight = expf((scores[slot] - top) * scale);
        const int32_t whole = (int16_t)lrintf(weight * value_steps[slot] / step);
        total += weight;
        for (int j = 0; j < size; j++)
            sums[j] +=
                whole *
                ((const int8_t *)cache->values)[packed_i8_index(j, slot, PADDED(cache->ring))];
    }
    for (int i = 0; i < size; i++)
        out[i] = (float)sums[i] * step / total;
}

static void attend_narrow_c(float *out, const float *queries, const SlotRun *visible, int count,
                            const HeadCache *cache, float *scores)
{
    for (int i = 0; i < count; i++)
        attend_narrow_query(out + i * cache->size, queries + i * cache->size, visible[i], cache,
                            scores);
}

static void exp_c(float *x, int count)
{
    for (int i = 0; i < count; i++)
        x[i] = expf(x[i]);
}

static void log_c(float *x, int count)
{
    for (int i = 0; i < count; i++)
        x[i] = logf(x[i]);
}

static void sincos_c(float *sines, float *cosines, const float *angles, int count)
{
    for (int i = 0; i < count; i++) {
        const float angle = angles[i];
        sines[i] = sinf(angle);
        cosines[i] = cosf(angle);
    }
}

static float dot_c(const float *a, const float *b, int count)
{
    float sums[LANES] = {0}, sum = 0;
    for (int start = 0; start < count; start += LANES)
        for (int i = 0; i < LANES; i++)
            sums[i] += a[start + i] * b[start + i];
    for (int i = 0; i < LANES; i++)
        sum += sums[i];
    return sum;
}

static void correlate_c(float *restrict even, float *restrict odd, const float *window, int taps,
                        const float *a, const float *b, int count)
{
    memset(even, 0, count * sizeof *even);
    memset(odd, 0, count * sizeof *odd);
    for (int n = 0; n < taps; n++) {
        for (int j = 0; j < count; j++) {
            even[j] += window[n] * a[j - n] * b[j + n];
            odd[j] += window[n] * a[j - n] * b[j + n + 1];
        }
    }
}

void fft_twiddles_init(FftTwiddles *twiddles)
{
    for (int i = 0; i < LANES * LANES; i++) {
        const int row = i / LANES, column = i % LANES;
        const double angle = -2 * M_PI * row * column / (LANES * LANES);
        twiddles->matrix[0][i] = (float)cos(angle);
        twiddles->matrix[1][i] = (float)sin(angle);
    }
    for (int k = 0; k < VECTOR_FFT_SIZE / 4; k++) {
        twiddles->halves[0][k] = (float)cos(-2 * M_PI * k / VECTOR_FFT_SIZE);
        twiddles->halves[1][k] = (float)sin(-2 * M_PI * k / VECTOR_FFT_SIZE);
    }
}

void kernels_init(Kernels *kernels, CpuLevel level)
{
    *kernels = (Kernels){
        .matmul_f32 = matmul_f32_c,
        .matmul_i8 = matmul_i8_c,
        .quantize = quantize_c,
        .dequantize = dequantize_c,
        .matmul_coarse = matmul_coarse_c,
        .quantize_coarse = quantize_coarse_c,
        .dequantize_coarse = dequantize_coarse_c,
        .layer_norm = layer_norm_c,
        .rms_norm = rms_norm_c,
        .gelu = gelu_c,
        .gelu_tanh = gelu_tanh_c,
        .swiglu = swiglu_c,
        .attend = attend_c,
        .attend_narrow = attend_narrow_c,
        .exp = exp_c,
        .log = log_c,
        .sincos = sincos_c,
        .dot = dot_c,
        .correlate = correlate_c,
        .fixed = fixed_kernels_c,
    };
#ifdef HAVE_X86_KERNELS
    if (level == CPU_SSE4)
        kernels_init_sse4(kernels);
    else if (level == CPU_AVX2)
        kernels_init_avx2(kernels);
    else if (level == CPU_AVX512 && cpu_has_vnni())
        kernels_init_avx512_vnni(kernels);
    else if (level == CPU_AVX512)
        kernels_init_avx512(kernels);
#elif defined(HAVE_ARM_KERNELS)
    if (level == CPU_NEON)
        kernels_init_neon(kernels);
#elif defined(HAVE_WASM_KERNELS)
    if (level == CPU_SIMD128)
        kernels_init_simd128(kernels);
#else
    (void)level;
#endif
}
