/*
 * Fetches weights by name and checks them. After a failure every call does nothing and returns
 * NULL or the least allowed value, so a network's loader reads straight through and checks once.
 */
#ifndef MODELS_LOADER_H
#define MODELS_LOADER_H

#include "dsp/kernels.h"
#include "models/arena.h"
#include "models/safetensors.h"

/* One activation: a float, or fixed point (dsp/fixed.h) in a network of PRECISION_FIXED. */
typedef union {
    float real;
    int32_t fixed;
} Cell;

typedef enum {
    PRECISION_F32,
    PRECISION_INT8, /* int8 weights, with float activations that enter products as 16 bits */
    PRECISION_FIXED,
} Precision;

typedef struct {
    const Safetensors *file;
    const Kernels *kernels;
    Arena *arena;
    Precision precision;
    Error *error;
} Loader;

typedef struct {
    char text[128];
} Name;

/* The result lasts until the end of the statement, unless it is assigned to a Name. */
Name name_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline bool loader_failed(const Loader *loader)
{
    return error_is_set(loader->error);
}

void *loader_alloc(const Loader *loader, size_t count, size_t size);

/* 0 for `rows` accepts any number up to a limit. Returns false on failure. */
bool load_tensor(const Loader *loader, Tensor *tensor, const char *name, int rows, int columns);
/* The values in the loader's precision, followed by zeros up to a multiple of LANES. */
Cell *load_cells(const Loader *loader, const char *name, int rows, int columns);
float *load_floats(const Loader *loader, const char *name, int rows, int columns);
int32_t *load_fixed(const Loader *loader, const char *name, int rows, int columns);

/* Options are in the file's metadata. */
const char *load_text_option(const Loader *loader, const char *key);
int load_integer_option(const Loader *loader, const char *key, int least, int most);

#endif
