#include "src/base/threads.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int thread_start(pthread_t *thread, void *(*run)(void *context), void *context, Error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int status = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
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
    struct CrewMember *member = context;
    member->run(member->context);
    member->busy = false;
    return NULL;
}

static void join_member(struct CrewMember *member)
{
    if (member->run)
        pthread_join(member->thread, NULL);
    member->run = NULL;
}

bool crew_start(Crew *crew, int most, void (*run)(void *context), void *context)
{
    struct CrewMember *member = crew->members;
    while (member < crew->members + most && member->busy)
        member++;
    if (member == crew->members + most)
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

void crew_join(Crew *crew)
{
    for (int i = 0; i < MAX_CREW; i++)
        join_member(&crew->members[i]);
}

struct Waiter {
    struct Waiter *next;
};

static struct Waiter **link_to(Turn *turn, const struct Waiter *place)
{
    struct Waiter **link = &turn->first;
    while (*link && *link != place)
        link = &(*link)->next;
    return link;
}

int turn_take(Turn *turn, Stopper stopper, Error *error)
{
    struct Waiter own = {0};
    int result;
    pthread_mutex_lock(&turn->lock);
    *link_to(turn, NULL) = &own;
    while ((result = check_stopper(stopper, error)) == 0 && (turn->taken || turn->first != &own))
        wait_briefly(&turn->moved, &turn->lock);
    *link_to(turn, &own) = own.next;
    turn->taken |= result == 0;
    pthread_mutex_unlock(&turn->lock);
    return result;
}

void turn_leave(Turn *turn)
{
    pthread_mutex_lock(&turn->lock);
    turn->taken = false;
    pthread_cond_broadcast(&turn->moved);
    pthread_mutex_unlock(&turn->lock);
}
