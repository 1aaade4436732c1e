/*
 * Fetches weights by name and checks them. After a failure every call does nothing and returns
 * NULL or the least allowed value, so a network's loader reads straight through and checks once.
 */
#ifndef MODELS_NN_LOADER_H
#define MODELS_NN_LOADER_H

#include "dsp/kernels/kernels.h"
#include "dsp/kernels/workers.h"
#include "models/base/arena.h"
#include "models/base/error.h"
#include "models/weights/checkpoint.h"

typedef enum {
    PRECISION_AUTO, /* only in requests: the model chooses for each of its networks */
    PRECISION_INT8, /* int8 weights, with float activations that enter products as 16 bits */
    PRECISION_F32,
    PRECISION_FIXED,
    PRECISION_COARSE, /* PRECISION_INT8 with 7 bits in place of 16 */
} Precision;

typedef struct {
    CpuLevel cpu; /* one that this processor supports */
    Precision precision;
    int threads; /* 0 means automatic */
} EngineOptions;

/* Networks keep pointers to the engine, so it must not move. All zeros is safe to release. */
typedef struct {
    Kernels kernels;
    Workers *workers;
    Arena arena;
} Engine;

static inline Precision precision_or(Precision wish, Precision automatic)
{
    return wish == PRECISION_AUTO ? automatic : wish;
}

static inline int engine_check_cpu(CpuLevel cpu, Error *error)
{
    return cpu_supports(cpu)
               ? 0
               : FAIL(error, "this processor cannot run the %s kernels", cpu_level_name(cpu));
}

static inline void engine_release(Engine *engine)
{
    workers_destroy(engine->workers);
    arena_release(&engine->arena);
    engine->workers = NULL;
}

/* One activation: a float, or fixed point (dsp/kernels/fixed.h) in a network of PRECISION_FIXED. */
typedef union {
    float real;
    int32_t fixed;
} Cell;

/* GCC does not vectorise a loop over the members of a union. */
static inline void add_floats(float *restrict x, const float *restrict addend, int count)
{
    for (int i = 0; i < count; i++)
        x[i] += addend[i];
}

/* The most values in one activation vector, and the most rows in a matrix. */
enum { MAX_WIDTH = 1 << 15, MAX_ROWS = 1 << 18 };

typedef struct {
    const Checkpoint *file;
    const struct json_t *options;
    Engine *engine;
    Precision precision;
    Error *error;
} Loader;

typedef struct {
    char text[128];
} Name;

/* The result lasts until the end of the statement, unless it is assigned to a Name. */
Name name_format(const char *format, ...) PRINTF_LIKE(1);

/* Starts `engine`, which is all zeros. `automatic` is the precision that PRECISION_AUTO means. */
Loader loader_begin(Engine *engine, const Checkpoint *file, EngineOptions options,
                    Precision automatic, Error *error);

static inline bool loader_failed(const Loader *loader)
{
    return error_is_set(loader->error);
}

static inline Loader loader_at(const Loader *loader, Precision precision)
{
    Loader changed = *loader;
    changed.precision = precision;
    return changed;
}

/* Refuses to allocate far more than the file's size, which overlapping tensors could demand. */
void *loader_alloc(const Loader *loader, size_t count, size_t size);

/* 0 for `rows` accepts any number up to MAX_WIDTH. Returns false on failure. */
bool load_tensor(const Loader *loader, Tensor *tensor, const char *name, int rows, int columns);
/* The values in the loader's precision, followed by zeros up to a multiple of LANES. */
Cell *load_cells(const Loader *loader, const char *name, int rows, int columns);
float *load_floats(const Loader *loader, const char *name, int rows, int columns);
int32_t *load_fixed(const Loader *loader, const char *name, int rows, int columns);

/* Options are in config.json, or in the file's metadata. Returns NULL for an absent or null one. */
const struct json_t *find_option(const Loader *loader, const char *key);
/* A loader for the options inside an object, or inside item `index` of an array. */
Loader loader_within(const Loader *loader, const char *key, size_t index);
const char *load_text_option(const Loader *loader, const char *key);
double load_real_option(const Loader *loader, const char *key, double least, double most);
int load_integer_option(const Loader *loader, const char *key, int least, int most);
/* Fails if the option differs from the JSON in `value`, the only value that the engine supports. */
void expect_option(const Loader *loader, const char *key, const char *value);

#endif
