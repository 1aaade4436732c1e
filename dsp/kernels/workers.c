/*
 * Jobs last microseconds, so an idle worker spins briefly before it sleeps. Parts are claimed one
 * by one, so the caller never waits for a worker that has not been scheduled.
 */
#include "dsp/kernels/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "dsp/kernels/cpu.h"

enum {
    /* Beyond this, memory bandwidth is the limit. */
    MOST_AUTOMATIC = 4,
    SPINS_PER_YIELD = 256,
    SPINS_BEFORE_SLEEP = 40 * SPINS_PER_YIELD,
};

typedef struct {
    Workers *workers;
    pthread_t thread;
} Helper;

struct Workers {
    atomic_flag busy;
    /* A thread reads these only after it has claimed a part, so the job cannot end meanwhile. */
    PartHandler handler;
    void *context;
    int parts;
    atomic_int unclaimed, unfinished, sleepers;
    atomic_bool stop;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    int helper_count;
    Helper helpers[MAX_THREADS - 1];
};

static void relax(int spins)
{
    if (spins % SPINS_PER_YIELD == 0)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static bool run_one_part(Workers *workers, int thread)
{
    int left = workers->unclaimed;
    while (left > 0 && !atomic_compare_exchange_weak(&workers->unclaimed, &left, left - 1))
        continue;
    if (left == 0)
        return false;
    workers->handler(workers->context, workers->parts - left, thread);
    workers->unfinished--;
    return true;
}

static void sleep_until_needed(Workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->sleepers++;
    if (workers->unclaimed == 0 && !workers->stop)
        pthread_cond_wait(&workers->wake, &workers->lock);
    workers->sleepers--;
    pthread_mutex_unlock(&workers->lock);
}

static void wake_sleepers(Workers *workers)
{
    if (workers->sleepers == 0)
        return;
    pthread_mutex_lock(&workers->lock);
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->lock);
}

static void *help(void *argument)
{
    const Helper *helper = argument;
    Workers *workers = helper->workers;
    for (int spins = 0; !workers->stop;) {
        if (run_one_part(workers, 1 + (int)(helper - workers->helpers))) {
            spins = 0;
        } else if (++spins < SPINS_BEFORE_SLEEP) {
            relax(spins);
        } else {
            sleep_until_needed(workers);
            spins = 0;
        }
    }
    return NULL;
}

int usable_threads(int wanted)
{
    const int cores = cpu_cores();
    const int most = wanted == 0 ? MOST_AUTOMATIC : wanted < MAX_THREADS ? wanted : MAX_THREADS;
    return cores < most ? cores : most;
}

int worker_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int status = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static void start_helpers(Workers *workers, int count)
{
    for (; workers->helper_count < count; workers->helper_count++) {
        Helper *helper = &workers->helpers[workers->helper_count];
        helper->workers = workers;
        if (worker_start(&helper->thread, help, helper) != 0)
            break;
    }
}

Workers *workers_create(int threads)
{
    threads = usable_threads(threads);
    Workers *workers = threads > 1 ? malloc(sizeof *workers) : NULL;
    if (!workers)
        return NULL;
    *workers = (Workers){.busy = ATOMIC_FLAG_INIT,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .wake = PTHREAD_COND_INITIALIZER};
    start_helpers(workers, threads - 1);
    return workers;
}

void workers_destroy(Workers *workers)
{
    if (!workers)
        return;
    workers->stop = true;
    wake_sleepers(workers);
    for (int i = 0; i < workers->helper_count; i++)
        pthread_join(workers->helpers[i].thread, NULL);
    free(workers);
}

int workers_count(const Workers *workers)
{
    return workers ? 1 + workers->helper_count : 1;
}

void workers_run(Workers *workers, PartHandler handler, void *context, int parts)
{
    if (!workers || parts < 2 || atomic_flag_test_and_set(&workers->busy)) {
        for (int part = 0; part < parts; part++)
            handler(context, part, 0);
        return;
    }
    workers->handler = handler;
    workers->context = context;
    workers->parts = parts;
    workers->unfinished = parts;
    workers->unclaimed = parts;
    wake_sleepers(workers);
    while (run_one_part(workers, 0))
        continue;
    for (unsigned spins = 1; workers->unfinished > 0; spins++)
        relax((int)(spins % SPINS_PER_YIELD));
    atomic_flag_clear(&workers->busy);
}
