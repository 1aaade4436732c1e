/*
 * Gives a bundle's constants the names that they have in a checkpoint. The converter renames some
 * and merges equal ones, so each is found as the operand of the next operation of its kind, unless
 * a constant still has its name. After a failure every call does nothing.
 */
#ifndef MODELS_IMPORT_COREML_BINDER_H
#define MODELS_IMPORT_COREML_BINDER_H

#include "models/import/coreml/constants.h"
#include "models/nn/loader.h"

typedef enum {
    USE_MATRIX,     /* linear or conv */
    USE_LAYER_NORM, /* with a gain of its own */
    USE_BATCH_NORM,
    USE_FACTOR, /* mul by a vector */
    USE_TERM,   /* add */
    USE_TABLE,  /* gather */
    USES
} Use;

typedef struct {
    Checkpoint *checkpoint;
    ConstantSource source;
    Error *error;
    size_t next[USES];
} Binder;

Binder binder_for(Checkpoint *checkpoint, const MilFunction *function, Mapping weights,
                  Error *error);

int binder_count(const Binder *binder, const char *kind);
/* Counts the operations of `kind` between the next two operations for `use`. */
int binder_count_ahead(Binder *binder, Use use, const char *kind);

/*
 * Binds the next weight as NAME.weight, and its bias as NAME.bias. Its rows get `columns` values if
 * the graph gives it no shape. Returns it, or 1 x 1 on failure.
 */
Constant bind_layer(Binder *binder, Use use, const char *name, size_t columns);
/* Binds the next weight as just `name`, without a first dimension of 1. */
Constant bind_tensor(Binder *binder, Use use, const char *name, size_t columns);
/* Binds the constant called `constant`, without consuming an operation. */
Constant bind_named(Binder *binder, const char *name, const char *constant, size_t columns);

/* The length of a dimension of one of the function's inputs, or 0 if it has no such input. */
int binder_input_length(const Binder *binder, const char *input, int dimension);

#endif
