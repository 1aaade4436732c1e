#include "src/servers/http/watchdog.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "src/base/clock.h"
#include "src/base/threads.h"

struct Watchdog {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    bool stopping;
    Watch *first;
};

static void *patrol(void *context)
{
    Watchdog *watchdog = context;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->stopping) {
        for (const Watch *watch = watchdog->first; watch; watch = watch->next)
            if (clock_now() > watch->deadline)
                shutdown(watch->socket, SHUT_RDWR);
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec++;
        pthread_cond_clockwait(&watchdog->stop, &watchdog->lock, CLOCK_MONOTONIC, &next);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

Watchdog *watchdog_start(Error *error)
{
    Watchdog *watchdog = malloc(sizeof *watchdog);
    if (watchdog) {
        *watchdog = (Watchdog){.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};
        if (thread_start(&watchdog->thread, patrol, watchdog, error) == 0)
            return watchdog;
    }
    error_describe(error, "out of memory");
    free(watchdog);
    return NULL;
}

void watchdog_stop(Watchdog *watchdog)
{
    if (!watchdog)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    pthread_cond_signal(&watchdog->stop);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    free(watchdog);
}

Watch *watchdog_add(Watchdog *watchdog, int socket, double deadline)
{
    Watch *watch = malloc(sizeof *watch);
    if (!watch)
        return NULL;
    pthread_mutex_lock(&watchdog->lock);
    *watch = (Watch){deadline, socket, watchdog->first};
    watchdog->first = watch;
    pthread_mutex_unlock(&watchdog->lock);
    return watch;
}

void watchdog_remove(Watchdog *watchdog, Watch *watch)
{
    pthread_mutex_lock(&watchdog->lock);
    Watch **link = &watchdog->first;
    while (*link != watch)
        link = &(*link)->next;
    if (watch)
        *link = watch->next;
    pthread_mutex_unlock(&watchdog->lock);
    free(watch);
}
