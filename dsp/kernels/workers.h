/* A few threads that share out the parts of one short job at a time. */
#ifndef DSP_KERNELS_WORKERS_H
#define DSP_KERNELS_WORKERS_H

#ifndef NO_THREADS
#include <pthread.h>
#endif
#include <stdbool.h>

enum { MAX_THREADS = 64 };

/* NULL is valid everywhere, and does all the work on the calling thread. */
typedef struct Workers Workers;

/* `thread` is below workers_count(), and differs between parts that run at the same time. */
typedef void (*PartHandler)(void *context, int part, int thread);

/* `wanted` includes the caller, and 0 means up to four. It is capped at the number of cores. */
int usable_threads(int wanted);
#ifndef NO_THREADS
/* As pthread_create(), but the thread blocks all signals, leaving them to the main thread. */
int worker_start(pthread_t *thread, void *(*run)(void *context), void *context);
#endif

/* `threads` is as for usable_threads(). */
Workers *workers_create(int threads);
void workers_destroy(Workers *workers);

int workers_count(const Workers *workers);
/* Returns when every part is done. If the pool is busy, the caller runs all the parts itself. */
void workers_run(Workers *workers, PartHandler handler, void *context, int parts);

#endif
