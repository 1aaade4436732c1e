/* The vector kernels for AVX-512. Built twice: WITH_VNNI gives the same results, sooner. */
#ifdef EMULATE_AVX512
/* The tests also build this file on SIMDe, so that any machine can check it. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#elif defined(__AVX512BW__)
#include <immintrin.h>
#else
#error "compile this file with -mavx512f -mavx512bw"
#endif

#define WIDTH 16
#define TILE_PANELS 4
#define TILE_TOKENS 6
#include "dsp/kernels/vector.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE Floats larger(Floats a, Floats b)
{
    return _mm512_max_ps(a, b);
}

INLINE Floats smaller(Floats a, Floats b)
{
    return _mm512_min_ps(a, b);
}

INLINE Ints nearest(Floats x)
{
    return nearest_by_addition(x);
}

INLINE float sum_lanes(Floats x)
{
    x += __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);
    x += __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11);
    return (x[0] + x[2]) + (x[1] + x[3]);
}

INLINE void store_shorts(int16_t *to, Ints x)
{
    const Shorts shorts = __builtin_convertvector(x, Shorts);
    memcpy(to, &shorts, sizeof shorts);
}

INLINE void store_bytes(uint8_t *to, const Ints *x)
{
    _mm_storeu_si128((__m128i *)to, _mm512_cvtsepi32_epi8((__m512i)*x));
}

INLINE Ints load_weight_pairs(const int8_t *pairs)
{
    return (Ints)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)pairs));
}

INLINE Ints multiply_add_pairs(Ints a, Ints b, Ints sums)
{
#ifdef WITH_VNNI
    return (Ints)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
#else
    sums += (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
    /* As for AVX2, this keeps the sums in registers. */
    __asm__ volatile("" : "+v"(sums));
    return sums;
#endif
}

INLINE Ints multiply_add_eights(const Ints in[2], const Ints weights[2], Ints sums)
{
#ifdef WITH_VNNI
    const __m512i half = _mm512_dpbusd_epi32((__m512i)sums, (__m512i)in[0], (__m512i)weights[0]);
    return (Ints)_mm512_dpbusd_epi32(half, (__m512i)in[1], (__m512i)weights[1]);
#else
    const __m512i fours =
        _mm512_add_epi16(_mm512_maddubs_epi16((__m512i)in[0], (__m512i)weights[0]),
                         _mm512_maddubs_epi16((__m512i)in[1], (__m512i)weights[1]));
    return multiply_add_pairs((Ints)fours, (Ints)_mm512_set1_epi16(1), sums);
#endif
}

INLINE Longs multiply_even(Ints a, Ints b)
{
    return (Longs)_mm512_mul_epi32((__m512i)a, (__m512i)b);
}

INLINE Ints larger_ints(Ints a, Ints b)
{
    return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE Ints smaller_ints(Ints a, Ints b)
{
    return (Ints)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

#include "dsp/kernels/vector_kernels.h"

#ifdef WITH_VNNI
void kernels_init_avx512_vnni(Kernels *kernels)
#else
void kernels_init_avx512(Kernels *kernels)
#endif
{
    use_vector_kernels(kernels);
}
