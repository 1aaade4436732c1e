/* What a transformer layer needs besides its linear maps, in floats and in fixed point. */
#ifndef MODELS_ARITHMETIC_H
#define MODELS_ARITHMETIC_H

#include "models/loader.h"

enum { MAX_HEAD_SIZE = 128 };

typedef struct {
    const Cell *gain, *bias;
} Norm;

/* Rotary position embedding for heads of `size`. */
typedef struct {
    int size;
    double turns_per_token[MAX_HEAD_SIZE / 2];
    /* Fixed point may not call libm, so it reads stored rotations, a row per position. */
    const int32_t *table;
} Rope;

/* One head's keys and values, `size` cells for each of `slots` tokens. */
typedef struct {
    const Cell *keys, *values;
    int slots, size;
} HeadCache;

typedef struct {
    void (*add)(const Kernels *kernels, Cell *x, const Cell *addend, int count);
    void (*norm)(const Kernels *kernels, Cell *out, const Cell *in, const Norm *norm, int count);
    void (*activate)(const Kernels *kernels, Cell *x, int count);
    /* Rotates each head within `count` cells. */
    void (*rotate)(const Kernels *kernels, Cell *x, int count, const Rope *rope, int64_t position);
    void (*attend)(const Kernels *kernels, Cell *out, const Cell *query, HeadCache cache,
                   Cell *scores);
} Arithmetic;

/* Returns NULL if the precision has no such activation. */
const Arithmetic *arithmetic_find(Precision precision, const char *activation);

#endif
