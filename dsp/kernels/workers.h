/* A few threads that share out the parts of one short job at a time. */
#ifndef DSP_KERNELS_WORKERS_H
#define DSP_KERNELS_WORKERS_H

enum { MAX_THREADS = 64 };

/* NULL is valid everywhere, and does all the work on the calling thread. */
typedef struct Workers Workers;

/* No two parts of a job that run at once have the same `thread`, which is below workers_count(). */
typedef void (*PartHandler)(void *context, int part, int thread);

/* `threads` includes the caller, and 0 means a few. There are never more than cores. */
Workers *workers_create(int threads);
void workers_destroy(Workers *workers);

int workers_count(const Workers *workers);
/* Returns when every part is done. If another thread's job is running, does them all itself. */
void workers_run(Workers *workers, PartHandler handler, void *context, int parts);

#endif
