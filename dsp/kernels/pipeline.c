#include "dsp/kernels/pipeline.h"

/* Returns how many slots it took. */
static int run_batch(Pipeline *pipeline, int64_t done, int64_t submitted)
{
    const int count =
        submitted - done < pipeline->batch ? (int)(submitted - done) : pipeline->batch;
    pipeline->handler(pipeline->context, (int)(done % pipeline->slots), count);
    return count;
}

#ifndef NO_THREADS
static void *work(void *context)
{
    Pipeline *pipeline = context;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->stop) {
        const int64_t done = pipeline->done, submitted = pipeline->submitted;
        if (done == submitted) {
            pthread_cond_wait(&pipeline->changed, &pipeline->lock);
            continue;
        }
        pthread_mutex_unlock(&pipeline->lock);
        const int count = run_batch(pipeline, done, submitted);
        pthread_mutex_lock(&pipeline->lock);
        pipeline->done += count;
        pthread_cond_signal(&pipeline->changed);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

static bool start_thread(Pipeline *pipeline)
{
    pipeline->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pipeline->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    return worker_start(&pipeline->thread, work, pipeline) == 0;
}

static void stop_thread(Pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    pipeline->stop = true;
    pthread_cond_signal(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
    pthread_join(pipeline->thread, NULL);
}

static void hand_to_thread(Pipeline *pipeline, int64_t submitted, int64_t needed)
{
    pthread_mutex_lock(&pipeline->lock);
    if (submitted > pipeline->submitted)
        pthread_cond_signal(&pipeline->changed);
    pipeline->submitted = submitted;
    while (pipeline->done < needed)
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
}
#else
#define start_thread(pipeline) false
#define stop_thread(pipeline) (void)0
#define hand_to_thread(pipeline, submitted, needed) (void)(needed)
#endif

void pipeline_init(Pipeline *pipeline, PipelineMode mode, BatchHandler handler, void *context)
{
    const int batch = mode == PIPELINE_AT_ONCE ? 1 : PIPELINE_BATCH;
    *pipeline = (Pipeline){.handler = handler,
                           .context = context,
                           .batch = batch,
                           .slots = mode == PIPELINE_THREADED ? PIPELINE_SLOTS : batch};
    pipeline->threaded = mode == PIPELINE_THREADED && start_thread(pipeline);
}

void pipeline_release(Pipeline *pipeline)
{
    if (pipeline->threaded)
        stop_thread(pipeline);
}

/* Submits the slots before `submitted`, and waits until those before `needed` are done. */
static void advance(Pipeline *pipeline, int64_t submitted, int64_t needed)
{
    if (pipeline->threaded)
        hand_to_thread(pipeline, submitted, needed);
    else
        while (pipeline->done < submitted)
            pipeline->done += run_batch(pipeline, pipeline->done, submitted);
}

int pipeline_push(Pipeline *pipeline)
{
    const bool full = ++pipeline->pushed - pipeline->popped == pipeline->slots;
    advance(pipeline, pipeline->pushed / pipeline->batch * pipeline->batch,
            pipeline->popped + full);
    return full ? (int)(pipeline->popped++ % pipeline->slots) : -1;
}

int pipeline_drain(Pipeline *pipeline)
{
    if (pipeline->popped == pipeline->pushed)
        return -1;
    advance(pipeline, pipeline->pushed, pipeline->popped + 1);
    return (int)(pipeline->popped++ % pipeline->slots);
}
