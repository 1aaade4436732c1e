/* What a transformer layer needs besides its linear maps, in floats and in fixed point. */
#ifndef MODELS_NN_LAYER_OPS_H
#define MODELS_NN_LAYER_OPS_H

#include "models/nn/loader.h"

/* Without a bias it is an RMS norm, which fixed point lacks. */
typedef struct {
    const Cell *gain, *bias;
    float epsilon;
} Norm;

/* Which two values of a head turn together. Fixed point has only neighbours. */
typedef enum { ROPE_NONE, ROPE_NEIGHBOURS, ROPE_HALVES } RopeStyle;

/*
 * Rotary position embedding. A position's turns are `size` cells: the cosines and then the sines,
 * or in fixed point each cosine beside its sine.
 */
typedef struct {
    RopeStyle style;
    int size; /* of a head */
    double turns_per_token[MAX_HEAD_SIZE / 2];
    /* The turns of every position, if they are stored. Fixed point may not call libm, so needs it.
     */
    const Cell *table;
} Rope;

/* `out` has room for the turns of `count` positions. Returns it, or a place in the table. */
const Cell *rope_turns(const Rope *rope, const Kernels *kernels, Cell *out, int64_t first,
                       int count);

typedef struct {
    bool narrow; /* the caches hold integers */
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

/* Only PRECISION_INT8 follows a wish for narrow caches. */
const Arithmetic *arithmetic_of(Precision precision, bool narrow);

#endif
