/* For a build without threads, in place of workers.c. */
#include <stddef.h>

#include "dsp/kernels/workers.h"

int usable_threads(int wanted)
{
    (void)wanted;
    return 1;
}

Workers *workers_create(int threads)
{
    (void)threads;
    return NULL;
}

void workers_destroy(Workers *workers)
{
    (void)workers;
}

int workers_count(const Workers *workers)
{
    (void)workers;
    return 1;
}

void workers_run(Workers *workers, PartHandler handler, void *context, int parts)
{
    (void)workers;
    for (int part = 0; part < parts; part++)
        handler(context, part, 0);
}
