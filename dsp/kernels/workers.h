/* A few threads that share out the parts of one short job at a time. */
#ifndef DSP_KERNELS_WORKERS_H
#define DSP_KERNELS_WORKERS_H

enum { MAX_THREADS = 64 };

/* NULL is valid everywhere, and does all the work on the calling thread. */
typedef struct Workers Workers;

/* `thread` is below workers_count(), and differs between parts that run at the same time. */
typedef void (*PartHandler)(void *context, int part, int thread);

/* `threads` includes the caller, and 0 means up to four. It is capped at the number of cores. */
Workers *workers_create(int threads);
void workers_destroy(Workers *workers);

int workers_count(const Workers *workers);
/* Returns when every part is done. If the pool is busy, the caller runs all the parts itself. */
void workers_run(Workers *workers, PartHandler handler, void *context, int parts);

#endif
