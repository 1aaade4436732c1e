#include "dsp/kernels/pipeline.h"

#include "dsp/kernels/workers.h"

/* Returns how many slots it took. */
static int run_batch(Pipeline *pipeline, int64_t done, int64_t submitted)
{
    const int count =
        submitted - done < pipeline->batch ? (int)(submitted - done) : pipeline->batch;
    pipeline->handler(pipeline->context, (int)(done % pipeline->slots), count);
    return count;
}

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

void pipeline_init(Pipeline *pipeline, PipelineMode mode, BatchHandler handler, void *context)
{
    const int batch = mode == PIPELINE_AT_ONCE ? 1 : PIPELINE_BATCH;
    *pipeline = (Pipeline){.handler = handler,
                           .context = context,
                           .batch = batch,
                           .slots = mode == PIPELINE_THREADED ? PIPELINE_SLOTS : batch,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    pipeline->threaded =
        mode == PIPELINE_THREADED && worker_start(&pipeline->thread, work, pipeline);
}

void pipeline_release(Pipeline *pipeline)
{
    if (!pipeline->threaded)
        return;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->stop = true;
    pthread_cond_signal(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
    pthread_join(pipeline->thread, NULL);
}

/* Hands over the slots before `submitted`, and waits for those before `needed`. */
static void advance(Pipeline *pipeline, int64_t submitted, int64_t needed)
{
    if (!pipeline->threaded) {
        while (pipeline->done < submitted)
            pipeline->done += run_batch(pipeline, pipeline->done, submitted);
        return;
    }
    pthread_mutex_lock(&pipeline->lock);
    if (submitted > pipeline->submitted)
        pthread_cond_signal(&pipeline->changed);
    pipeline->submitted = submitted;
    while (pipeline->done < needed)
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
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
