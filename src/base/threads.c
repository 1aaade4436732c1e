#include "src/base/threads.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dsp/kernels/workers.h"

int thread_start(pthread_t *thread, void *(*run)(void *context), void *context, Error *error)
{
    const int status = worker_start(thread, run, context);
    return status == 0 ? 0
                       : FAIL_FOR(FAULT_BUSY, error, "cannot start a thread: %s", strerror(status));
}

void lower_priority(void)
{
    enum { STEPS = 10 };
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + STEPS);
}

typedef struct {
    int (*run)(void *context, Error *error);
    void *context;
    Error *error;
    int result;
} LowPriorityCall;

static void *call_at_low_priority(void *context)
{
    LowPriorityCall *call = context;
    lower_priority();
    call->result = call->run(call->context, call->error);
    return NULL;
}

int run_at_low_priority(int (*run)(void *context, Error *error), void *context, Error *error)
{
    LowPriorityCall call = {run, context, error, -1};
    pthread_t thread;
    if (thread_start(&thread, call_at_low_priority, &call, error) == 0)
        pthread_join(thread, NULL);
    return call.result;
}

void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock)
{
    enum { SECOND = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += STOP_CHECK_MS * (SECOND / 1000L);
    until = (struct timespec){until.tv_sec + until.tv_nsec / SECOND, until.tv_nsec % SECOND};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}

static void *run_member(void *context)
{
    struct GroupThread *member = context;
    member->run(member->context);
    member->busy = false;
    return NULL;
}

static void join_member(struct GroupThread *member)
{
    if (member->run)
        pthread_join(member->thread, NULL);
    member->run = NULL;
}

bool thread_group_start(ThreadGroup *group, int most, void (*run)(void *context), void *context)
{
    struct GroupThread *member = group->members;
    while (member < group->members + most && member->busy)
        member++;
    if (member == group->members + most)
        return false;
    join_member(member);
    member->run = run;
    member->context = context;
    member->busy = true;
    if (thread_start(&member->thread, run_member, member, &(Error){0}) == 0)
        return true;
    member->run = NULL;
    member->busy = false;
    return false;
}

void thread_group_join(ThreadGroup *group)
{
    for (int i = 0; i < MAX_GROUP_THREADS; i++)
        join_member(&group->members[i]);
}

struct Waiter {
    struct Waiter *next;
};

static struct Waiter **link_to(FairLock *fair, const struct Waiter *place)
{
    struct Waiter **link = &fair->first;
    while (*link && *link != place)
        link = &(*link)->next;
    return link;
}

int fair_lock_take(FairLock *fair, Stopper stopper, Error *error)
{
    struct Waiter own = {0};
    int result;
    pthread_mutex_lock(&fair->lock);
    *link_to(fair, NULL) = &own;
    while ((result = check_stopper(stopper, error)) == 0 && (fair->taken || fair->first != &own))
        wait_briefly(&fair->moved, &fair->lock);
    *link_to(fair, &own) = own.next;
    fair->taken |= result == 0;
    pthread_mutex_unlock(&fair->lock);
    return result;
}

void fair_lock_release(FairLock *fair)
{
    pthread_mutex_lock(&fair->lock);
    fair->taken = false;
    pthread_cond_broadcast(&fair->moved);
    pthread_mutex_unlock(&fair->lock);
}
