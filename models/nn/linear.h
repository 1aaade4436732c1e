/* A linear map with a bias, packed for the kernels. */
#ifndef MODELS_NN_LINEAR_H
#define MODELS_NN_LINEAR_H

#include "models/nn/loader.h"

typedef struct {
    const Engine *engine;
    Precision precision;
    int inputs, outputs;
    const void *weights;
    const Cell *scale, *bias;
    const float *totals; /* of each row's weights, in PRECISION_COARSE */
} Linear;

/*
 * A stored matrix: NAME.weight in floats, or in int8 with NAME.weight_scale, or weight-normalised
 * as PyTorch saves it. NAME.bias is used wherever there is one.
 */
typedef struct {
    Name name;
    int outputs; /* 0 accepts any number */
    bool needs_bias;
    bool unit_rows; /* divide each row by its length */
    Name gain;      /* if set, a vector that multiplies the outputs */
} LinearPart;

enum { MAX_LINEAR_PARTS = 3 };

/* Concatenates the parts' rows into one linear layer. */
void linear_load_parts(Linear *linear, const Loader *loader, const LinearPart *parts, int count,
                       int inputs);
/* Shorthands for a single matrix, with a bias and without one. */
void linear_load(Linear *linear, const Loader *loader, const char *name, int inputs, int outputs);
void linear_load_table(Linear *linear, const Loader *loader, const char *name, int inputs,
                       int outputs);

/*
 * Tokens are PADDED(inputs) apart in `in`, with zeros between, and PADDED(outputs) apart in `out`.
 * `scratch` has as many elements as `in`.
 */
void linear_apply(const Linear *linear, Cell *out, const Cell *in, int tokens, int16_t *scratch);

/* For tied embeddings: these read an output head's rows as embedding vectors. */
void linear_read_row(const Linear *linear, Cell *out, int row);
void linear_add_row(const Linear *linear, Cell *x, int row);

#endif
