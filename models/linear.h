/* A linear map with a bias, packed for the kernels. */
#ifndef MODELS_LINEAR_H
#define MODELS_LINEAR_H

#include "models/loader.h"

typedef struct {
    const Kernels *kernels;
    Precision precision;
    int inputs, outputs;
    const void *weights;
    const Cell *scale, *bias;
} Linear;

/* Reads NAME.weight (int8), NAME.weight_scale and NAME.bias. 0 for `outputs` accepts any. */
void linear_load(Linear *linear, const Loader *loader, const char *name, int inputs, int outputs);

/*
 * Tokens are PADDED(inputs) apart in `in`, with zeros between, and PADDED(outputs) apart in `out`.
 * `scratch` has as many elements as `in`.
 */
void linear_apply(const Linear *linear, Cell *out, const Cell *in, int tokens, int16_t *scratch);

#endif
