/* The vector kernels for 64-bit Arm, where every processor has NEON. */
#include <arm_neon.h>

#define WIDTH 4
#define TILE_PANELS 1
#define TILE_TOKENS 6
#include "dsp/kernels/vector.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c)
{
    return vfmaq_f32(c, a, b);
}

INLINE Floats larger(Floats a, Floats b)
{
    return vmaxnmq_f32(a, b);
}

INLINE Floats smaller(Floats a, Floats b)
{
    return vminnmq_f32(a, b);
}

INLINE Ints nearest(Floats x)
{
    return vcvtnq_s32_f32(x);
}

INLINE float sum_lanes(Floats x)
{
    return vaddvq_f32(x);
}

INLINE void store_shorts(int16_t *to, Ints x)
{
    vst1_s16(to, vqmovn_s32(x));
}

INLINE void store_bytes(uint8_t *to, const Ints *x)
{
    const int16x8_t low = vmovn_high_s32(vmovn_s32(x[0]), x[1]),
                    high = vmovn_high_s32(vmovn_s32(x[2]), x[3]);
    vst1q_u8(to, vqmovun_high_s16(vqmovun_s16(low), high));
}

INLINE Ints load_weight_pairs(const int8_t *pairs)
{
    return (Ints)vmovl_s8(vld1_s8(pairs));
}

INLINE Ints multiply_add_pairs(Ints a, Ints b, Ints sums)
{
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return sums + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

INLINE Ints multiply_add_eights(const Ints in[2], const Ints weights[2], Ints sums)
{
    const int8x16_t a = (int8x16_t)in[0], b = (int8x16_t)in[1], v = (int8x16_t)weights[0],
                    w = (int8x16_t)weights[1];
    const int16x8_t low =
        vmlal_s8(vmull_s8(vget_low_s8(a), vget_low_s8(v)), vget_low_s8(b), vget_low_s8(w));
    return vpadalq_s16(sums, vpaddq_s16(low, vmlal_high_s8(vmull_high_s8(a, v), b, w)));
}

INLINE Longs multiply_even(Ints a, Ints b)
{
    return (Longs)vmull_s32(vmovn_s64((int64x2_t)a), vmovn_s64((int64x2_t)b));
}

INLINE Ints larger_ints(Ints a, Ints b)
{
    return vmaxq_s32(a, b);
}

INLINE Ints smaller_ints(Ints a, Ints b)
{
    return vminq_s32(a, b);
}

#include "dsp/kernels/vector_kernels.h"

void kernels_init_neon(Kernels *kernels)
{
    use_vector_kernels(kernels);
}
