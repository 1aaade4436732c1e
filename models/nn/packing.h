/* Rearranges a stored matrix into the panels that the kernels read. */
#ifndef MODELS_NN_PACKING_H
#define MODELS_NN_PACKING_H

#include "models/nn/loader.h"

typedef struct {
    Tensor matrix;
    bool unit_rows;     /* divide each row by its length */
    const float *gains; /* then multiply it by this. May be NULL unless the matrix is int8. */
    void *packed;       /* zeros, with room for both dimensions padded */
    float *scales;      /* receives each int8 row's scale; NULL packs floats */
} Packing;

/* For the loader's precision. `name` is for messages. */
void pack_matrix(const Packing *packing, const Loader *loader, const char *name);

#endif
