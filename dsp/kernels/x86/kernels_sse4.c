/* The vector kernels for SSE4.1, which has 16 registers and no fused multiply-add. */
#ifndef __SSE4_1__
#error "compile this file with -msse4.1"
#endif

#include <smmintrin.h>

#define WIDTH 4
#define TILE_PANELS 1
#define TILE_TOKENS 2
#include "dsp/kernels/vector.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return a * b + c;
}

INLINE Floats larger(Floats a, Floats b)
{
    return _mm_max_ps(a, b);
}

INLINE Floats smaller(Floats a, Floats b)
{
    return _mm_min_ps(a, b);
}

INLINE Ints nearest(Floats x)
{
    return (Ints)_mm_cvtps_epi32(x);
}

INLINE float sum_lanes(Floats x)
{
    x += _mm_movehl_ps(x, x);
    return x[0] + x[1];
}

INLINE void store_shorts(int16_t *to, Ints x)
{
    _mm_storel_epi64((__m128i *)to, _mm_packs_epi32((__m128i)x, (__m128i)x));
}

INLINE void store_bytes(uint8_t *to, const Ints *x)
{
    _mm_storeu_si128((__m128i *)to, _mm_packs_epi16(_mm_packs_epi32((__m128i)x[0], (__m128i)x[1]),
                                                    _mm_packs_epi32((__m128i)x[2], (__m128i)x[3])));
}

INLINE Ints load_weight_pairs(const int8_t *pairs)
{
    return (Ints)_mm_cvtepi8_epi16(_mm_loadl_epi64((const __m128i *)pairs));
}

INLINE Ints multiply_add_pairs(Ints a, Ints b, Ints sums)
{
    sums += (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
    /* As for AVX2, this keeps the sums in registers. */
    __asm__ volatile("" : "+x"(sums));
    return sums;
}

INLINE Ints multiply_add_eights(const Ints in[2], const Ints weights[2], Ints sums)
{
    const __m128i fours = _mm_add_epi16(_mm_maddubs_epi16((__m128i)in[0], (__m128i)weights[0]),
                                        _mm_maddubs_epi16((__m128i)in[1], (__m128i)weights[1]));
    return multiply_add_pairs((Ints)fours, (Ints)_mm_set1_epi16(1), sums);
}

INLINE Longs multiply_even(Ints a, Ints b)
{
    return (Longs)_mm_mul_epi32((__m128i)a, (__m128i)b);
}

INLINE Ints larger_ints(Ints a, Ints b)
{
    return (Ints)_mm_max_epi32((__m128i)a, (__m128i)b);
}

INLINE Ints smaller_ints(Ints a, Ints b)
{
    return (Ints)_mm_min_epi32((__m128i)a, (__m128i)b);
}

#include "dsp/kernels/vector_kernels.h"

void kernels_init_sse4(Kernels *kernels)
{
    use_vector_kernels(kernels);
}
