/* Vectors of WIDTH lanes, for the file that builds vector_kernels.h for one instruction set. */
#ifndef DSP_KERNELS_VECTOR_H
#define DSP_KERNELS_VECTOR_H

#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef float Floats __attribute__((vector_size(4 * WIDTH)));
typedef int32_t Ints __attribute__((vector_size(4 * WIDTH)));
typedef uint32_t Bits __attribute__((vector_size(4 * WIDTH)));
typedef uint64_t Longs __attribute__((vector_size(4 * WIDTH)));
typedef int16_t Shorts __attribute__((vector_size(2 * WIDTH)));

INLINE Floats load(const void *from)
{
    Floats x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(void *to, Floats x)
{
    memcpy(to, &x, sizeof x);
}

INLINE Floats splat(float x)
{
    return x - (Floats){0};
}

INLINE Floats to_floats(Ints x)
{
    return __builtin_convertvector(x, Floats);
}

INLINE Floats magnitude(Floats x)
{
    return (Floats)((Ints)x & INT32_MAX);
}

/* `mask` is the result of a comparison. */
INLINE Floats choose(Ints mask, Floats if_set, Floats if_clear)
{
    return (Floats)((mask & (Ints)if_set) | (~mask & (Ints)if_clear));
}

#endif
