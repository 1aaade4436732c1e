/* The vector kernels for AVX2 with FMA. */
#if !defined(__AVX2__) || !defined(__FMA__)
#error "compile this file with -mavx2 -mfma"
#endif

#include <immintrin.h>

#define WIDTH 8
#define TILE_PANELS 1
#define TILE_TOKENS 6
#include "dsp/kernels/vector.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE Floats larger(Floats a, Floats b)
{
    return _mm256_max_ps(a, b);
}

INLINE Floats smaller(Floats a, Floats b)
{
    return _mm256_min_ps(a, b);
}

INLINE Ints nearest(Floats x)
{
    return (Ints)_mm256_cvtps_epi32(x);
}

INLINE float sum_lanes(Floats x)
{
    __m128 sum = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    sum = _mm_add_ps(sum, _mm_movehl_ps(sum, sum));
    return sum[0] + sum[1];
}

INLINE void store_shorts(int16_t *to, Ints x)
{
    _mm_storeu_si128((__m128i *)to, _mm_packs_epi32(_mm256_castsi256_si128((__m256i)x),
                                                    _mm256_extracti128_si256((__m256i)x, 1)));
}

INLINE void store_bytes(uint8_t *to, const Ints *x)
{
    const __m256i shorts = _mm256_permute4x64_epi64(
        _mm256_packs_epi32((__m256i)x[0], (__m256i)x[1]), _MM_SHUFFLE(3, 1, 2, 0));
    _mm_storeu_si128((__m128i *)to, _mm_packs_epi16(_mm256_castsi256_si128(shorts),
                                                    _mm256_extracti128_si256(shorts, 1)));
}

INLINE Ints load_weight_pairs(const int8_t *pairs)
{
    return (Ints)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)pairs));
}

INLINE Ints multiply_add_pairs(Ints a, Ints b, Ints sums)
{
    sums += (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
    /* Keeps the compiler from doing all the multiplies first, which spills the sums. */
    __asm__ volatile("" : "+x"(sums));
    return sums;
}

INLINE Ints multiply_add_eights(const Ints in[2], const Ints weights[2], Ints sums)
{
    const __m256i fours =
        _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)in[0], (__m256i)weights[0]),
                         _mm256_maddubs_epi16((__m256i)in[1], (__m256i)weights[1]));
    return multiply_add_pairs((Ints)fours, (Ints)_mm256_set1_epi16(1), sums);
}

INLINE Longs multiply_even(Ints a, Ints b)
{
    return (Longs)_mm256_mul_epi32((__m256i)a, (__m256i)b);
}

INLINE Ints larger_ints(Ints a, Ints b)
{
    return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE Ints smaller_ints(Ints a, Ints b)
{
    return (Ints)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

#include "dsp/kernels/vector_kernels.h"

void kernels_init_avx2(Kernels *kernels)
{
    use_vector_kernels(kernels);
}
