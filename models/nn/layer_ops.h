/* What a transformer layer needs besides its linear maps, in floats and in fixed point. */
#ifndef MODELS_NN_LAYER_OPS_H
#define MODELS_NN_LAYER_OPS_H

#include "models/nn/loader.h"

/* LayerNorm, or RMSNorm if there is no bias. Fixed point has only LayerNorm. */
typedef struct {
    const Cell *gain, *bias;
    float epsilon;
} Norm;

/* Which pairs of a head's values RoPE rotates. Fixed point supports only neighbours. */
typedef enum { ROPE_NONE, ROPE_NEIGHBOURS, ROPE_HALVES } RopeStyle;

/*
 * Rotary position embedding. A position's turns are `size` cells: the cosines and then the sines,
 * or in fixed point each cosine beside its sine.
 */
typedef struct {
    RopeStyle style;
    int size; /* of a head */
    double turns_per_token[MAX_HEAD_SIZE / 2];
    /* Stored rotations for every position, or NULL. Fixed point needs them, as it avoids libm. */
    const Cell *table;
} Rope;

/* `out` has room for the rotations of `count` positions. Returns `out`, or part of the table. */
const Cell *rope_turns(const Rope *rope, const Kernels *kernels, Cell *out, int64_t first,
                       int count);

typedef struct {
    bool narrow; /* the KV caches are quantised */
    void (*add)(const Kernels *kernels, Cell *x, const Cell *addend, int count);
    void (*norm)(const Kernels *kernels, Cell *out, const Cell *in, const Norm *norm, int count);
    /* Rotates each head within `count` cells. */
    void (*rotate)(const Kernels *kernels, Cell *x, int count, const Rope *rope, const Cell *turns);
    void (*remember)(const Kernels *kernels, const HeadCache *cache, int slot, const Cell *key,
                     const Cell *value);
    /* In fixed point, a query sees the whole ring or a run from slot 0. */
    void (*attend)(const Kernels *kernels, Cell *out, const Cell *queries, const SlotRun *visible,
                   int count, const HeadCache *cache, Cell *scores);
} Arithmetic;

/* `narrow` asks for quantised KV caches, which only PRECISION_INT8 has. */
const Arithmetic *arithmetic_of(Precision precision, bool narrow);

#endif
