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

/* Adding 1.5 * 2^23 leaves the rounded integer in the low bits. */
INLINE Ints nearest_by_addition(Floats x)
{
    return (Ints)(x + 0x1.8p23f) - 0x4B400000;
}

/* SHUFFLE() takes lane i from lane pattern(i, n) of `a` followed by `b`. `n` is a constant. */
#define FOUR_LANES(pattern, i, n)                                                                  \
    pattern(i, n), pattern((i) + 1, n), pattern((i) + 2, n), pattern((i) + 3, n)
#if WIDTH == 4
#define EACH_LANE(pattern, n) FOUR_LANES(pattern, 0, n)
#elif WIDTH == 8
#define EACH_LANE(pattern, n) FOUR_LANES(pattern, 0, n), FOUR_LANES(pattern, 4, n)
#else
#define EACH_LANE(pattern, n)                                                                      \
    FOUR_LANES(pattern, 0, n), FOUR_LANES(pattern, 4, n), FOUR_LANES(pattern, 8, n),               \
        FOUR_LANES(pattern, 12, n)
#endif
#define SHUFFLE(a, b, pattern, n) __builtin_shufflevector(a, b, EACH_LANE(pattern, n))

#define FLIPPED(i, bits) (((i) ^ (bits)) % WIDTH)
#define EVERY_OTHER(i, first) (2 * (i) + (first))
#define INTERLEAVED(i, first) ((i) / 2 + (first) + (i) % 2 * WIDTH)
#define INTERLEAVED_IN_FOURS(i, first) ((i) / 4 * 4 + INTERLEAVED((i) % 4, first))
/* With these two, `a` and `b` exchange blocks of `size` lanes across their diagonal. */
#define UPPER_ROW(i, size) (((i) & (size)) ? (i) - (size) + WIDTH : (i))
#define LOWER_ROW(i, size) (((i) & (size)) ? (i) + WIDTH : ((i) + (size)) % WIDTH)

INLINE Floats reversed(Floats x)
{
    return SHUFFLE(x, x, FLIPPED, WIDTH - 1);
}

/* A horizontal reduction, whose result is left in every lane of `x`. */
#define FOLD(x, combine)                                                                           \
    do {                                                                                           \
        (x) = WIDTH > 8 ? combine(x, SHUFFLE(x, x, FLIPPED, 8)) : (x);                             \
        (x) = WIDTH > 4 ? combine(x, SHUFFLE(x, x, FLIPPED, 4)) : (x);                             \
        (x) = combine(x, SHUFFLE(x, x, FLIPPED, 2));                                               \
        (x) = combine(x, SHUFFLE(x, x, FLIPPED, 1));                                               \
    } while (0)

INLINE void interleave_in_fours(Floats *low, Floats *high, Floats a, Floats b)
{
    *low = SHUFFLE(a, b, INTERLEAVED_IN_FOURS, 0);
    *high = SHUFFLE(a, b, INTERLEAVED_IN_FOURS, 2);
}

/* Blocks of 4 by 4 are transposed first, since shuffles within 128 bits are the cheapest. */
INLINE void store_transposed(float *to, int stride, Floats rows[WIDTH])
{
    UNROLL
    for (int i = 0; i < WIDTH; i += 4) {
        Floats mixed[4];
        interleave_in_fours(&mixed[0], &mixed[1], rows[i], rows[i + 2]);
        interleave_in_fours(&mixed[2], &mixed[3], rows[i + 1], rows[i + 3]);
        interleave_in_fours(&rows[i], &rows[i + 1], mixed[0], mixed[2]);
        interleave_in_fours(&rows[i + 2], &rows[i + 3], mixed[1], mixed[3]);
    }
    UNROLL
    for (int size = 4; size < WIDTH; size *= 2) {
        UNROLL
        for (int pair = 0; pair < WIDTH / 2; pair++) {
            const int i = pair / size * 2 * size + pair % size;
            const Floats a = rows[i], b = rows[i + size];
            rows[i] = size == 4 ? SHUFFLE(a, b, UPPER_ROW, 4) : SHUFFLE(a, b, UPPER_ROW, 8);
            rows[i + size] = size == 4 ? SHUFFLE(a, b, LOWER_ROW, 4) : SHUFFLE(a, b, LOWER_ROW, 8);
        }
    }
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        store(to + i * stride, rows[i]);
}

#endif
