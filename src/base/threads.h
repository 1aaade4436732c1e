/* Threads for the work that must not hold up the audio loop. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include <pthread.h>
#include <stdatomic.h>

#include "models/base/error.h"
#include "models/base/stopper.h"

/* How often a waiting thread checks its stopper. */
enum { STOP_CHECK_MS = 20 };

/* The new thread blocks all signals, so that the main thread handles them. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context, Error *error);

/* Lowers this thread's priority permanently. Its later threads and children inherit that. */
void lower_priority(void);
/* Calls `run` on a thread of low priority, and waits for its result. */
int run_at_low_priority(int (*run)(void *context, Error *error), void *context, Error *error);

/* As pthread_cond_wait(), for at most STOP_CHECK_MS. */
void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock);

/* A bounded set of short-lived threads. Starts as all zeros. Only one thread may manage it. */
enum { MAX_GROUP_THREADS = 64 };

typedef struct {
    struct GroupThread {
        pthread_t thread;
        void (*run)(void *context);
        void *context;
        atomic_bool busy;
    } members[MAX_GROUP_THREADS];
} ThreadGroup;

/* Returns false if `most` are busy already, or no thread can be started. */
bool thread_group_start(ThreadGroup *group, int most, void (*run)(void *context), void *context);
void thread_group_join(ThreadGroup *group);

/* A first-come, first-served lock whose wait can be cancelled. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    struct Waiter *first; /* the head of the queue of waiting threads */
    bool taken;
} FairLock;

#define FAIR_LOCK_FREE ((FairLock){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, false})

int fair_lock_take(FairLock *fair, Stopper stopper, Error *error);
void fair_lock_release(FairLock *fair);

#endif
