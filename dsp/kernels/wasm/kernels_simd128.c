/* The vector kernels for WebAssembly. Their tiles fit the 16 registers of an x86-64 host. */
#ifdef EMULATE_WASM
/* The tests also build this file on SIMDe, so that any machine can check it. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/wasm/simd128.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#else
#error "compile this file with -msimd128"
#endif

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
    return (Floats)wasm_f32x4_pmax((v128_t)b, (v128_t)a);
}

INLINE Floats smaller(Floats a, Floats b)
{
    return (Floats)wasm_f32x4_pmin((v128_t)b, (v128_t)a);
}

INLINE Ints nearest(Floats x)
{
    return nearest_by_addition(x);
}

INLINE float sum_lanes(Floats x)
{
    return (x[0] + x[2]) + (x[1] + x[3]);
}

INLINE void store_shorts(int16_t *to, Ints x)
{
    const v128_t shorts = wasm_i16x8_narrow_i32x4((v128_t)x, (v128_t)x);
    memcpy(to, &shorts, sizeof(Shorts));
}

INLINE void store_bytes(uint8_t *to, const Ints *x)
{
    wasm_v128_store(to,
                    wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4((v128_t)x[0], (v128_t)x[1]),
                                            wasm_i16x8_narrow_i32x4((v128_t)x[2], (v128_t)x[3])));
}

INLINE Ints load_weight_pairs(const int8_t *pairs)
{
    return (Ints)wasm_i16x8_load8x8(pairs);
}

INLINE Ints multiply_add_pairs(Ints a, Ints b, Ints sums)
{
    return sums + (Ints)wasm_i32x4_dot_i16x8((v128_t)a, (v128_t)b);
}

INLINE Ints multiply_add_eights(const Ints in[2], const Ints weights[2], Ints sums)
{
    /* No instruction multiplies bytes, so the even and the odd ones are widened in place. */
    for (int i = 0; i < 2; i++) {
        const v128_t w = (v128_t)weights[i];
        sums = multiply_add_pairs(in[i] & 0x00FF00FF, (Ints)wasm_i16x8_shr(wasm_i16x8_shl(w, 8), 8),
                                  sums);
        sums = multiply_add_pairs((Ints)wasm_u16x8_shr((v128_t)in[i], 8),
                                  (Ints)wasm_i16x8_shr(w, 8), sums);
    }
    return sums;
}

INLINE Longs multiply_even(Ints a, Ints b)
{
    return (Longs)wasm_i64x2_extmul_low_i32x4((v128_t)SHUFFLE(a, a, EVERY_OTHER, 0),
                                              (v128_t)SHUFFLE(b, b, EVERY_OTHER, 0));
}

INLINE Ints larger_ints(Ints a, Ints b)
{
    return (Ints)wasm_i32x4_max((v128_t)a, (v128_t)b);
}

INLINE Ints smaller_ints(Ints a, Ints b)
{
    return (Ints)wasm_i32x4_min((v128_t)a, (v128_t)b);
}

#include "dsp/kernels/vector_kernels.h"

void kernels_init_simd128(Kernels *kernels)
{
    use_vector_kernels(kernels);
}
