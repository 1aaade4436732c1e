/*
 * A ring of slots around a step that is cheaper in batches. The caller fills a slot and pushes it,
 * and gets the slots back in order once the step has run on them, here or on a helper thread.
 */
#ifndef DSP_KERNELS_PIPELINE_H
#define DSP_KERNELS_PIPELINE_H

#include <stdbool.h>
#include <stdint.h>

#include "dsp/kernels/workers.h"

/* Enough slots to keep the thread busy while the caller range-codes a block of frames. */
enum { PIPELINE_BATCH = 12, PIPELINE_SLOTS = 8 * PIPELINE_BATCH };

typedef enum { PIPELINE_AT_ONCE, PIPELINE_BATCHED, PIPELINE_THREADED } PipelineMode;

/* Gets consecutive slots, at most the pipeline's `batch` of them. */
typedef void (*BatchHandler)(void *context, int first, int count);

/* All zeros is safe to release. */
typedef struct {
    BatchHandler handler;
    void *context;
    int batch, slots;
    int64_t pushed, popped;
    bool threaded;
#ifndef NO_THREADS
    pthread_t thread;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
#endif
    int64_t submitted, done;
    bool stop;
} Pipeline;

/* If no thread can be started, the caller's does the work. The pipeline must not move. */
void pipeline_init(Pipeline *pipeline, PipelineMode mode, BatchHandler handler, void *context);
/* Waits for the batch under way, and drops the rest. */
void pipeline_release(Pipeline *pipeline);

static inline int pipeline_free_slot(const Pipeline *pipeline)
{
    return (int)(pipeline->pushed % pipeline->slots);
}

/* Once the ring is full, returns the oldest slot, which is also the next free one. Else -1. */
int pipeline_push(Pipeline *pipeline);
/* After the last push: returns the oldest slot, or -1 if none is left. */
int pipeline_drain(Pipeline *pipeline);

#endif
