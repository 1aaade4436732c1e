/* A loaded model's kernels, threads and weight memory. */
#ifndef MODELS_NN_ENGINE_H
#define MODELS_NN_ENGINE_H

#include "dsp/kernels/kernels.h"
#include "dsp/kernels/workers.h"
#include "models/base/arena.h"
#include "models/base/error.h"

typedef enum {
    PRECISION_AUTO, /* only in requests: the model chooses for each of its networks */
    PRECISION_INT8, /* int8 weights, with float activations that enter products as 16 bits */
    PRECISION_F32,
    PRECISION_FIXED,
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

#endif
