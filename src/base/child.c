#include "src/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/clock.h"

#define KILL_PATIENCE 0.3

sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return set;
}

void catch_signal(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

pid_t child_spawn(char *const *arguments, const int streams[3], ChildSignals signals)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked = stop_signals(), all;
    if (signals == CHILD_EXPOSED)
        sigemptyset(&blocked);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* An inherited SIG_IGN would discard the child's exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child;
    const int status =
        posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = status;
    return status == 0 ? child : -1;
}

bool child_has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

bool child_ends_within(pid_t child, double seconds)
{
    for (const double deadline = clock_now() + seconds; !child_has_ended(child); poll(NULL, 0, 2))
        if (clock_now() >= deadline)
            return false;
    return true;
}

bool child_finish(pid_t child, double patience)
{
    if (!child_ends_within(child, patience)) {
        kill(child, SIGKILL);
        /* Even SIGKILL is delayed while a process is stuck in a kernel driver. */
        child_ends_within(child, KILL_PATIENCE);
    }
    int status;
    return waitpid(child, &status, WNOHANG) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == 0;
}

int tether_open(Tether *tether, Error *error)
{
    return pipe2(tether->ends, O_CLOEXEC) == 0
               ? 0
               : FAIL(error, "cannot make a pipe: %s", strerror(errno));
}

/*
 * PR_SET_PDEATHSIG would reach only the child, not what it starts. Instead we hold both ends of a
 * pipe in O_ASYNC mode. When either end closes, the kernel signals the other's owner: the group.
 */
void tether_attach(const Tether *tether, pid_t group)
{
    for (int i = 0; i < 2; i++) {
        fcntl(tether->ends[i], F_SETOWN, -group);
        fcntl(tether->ends[i], F_SETSIG, SIGKILL);
        fcntl(tether->ends[i], F_SETFL, O_ASYNC);
    }
}

void tether_close(const Tether *tether)
{
    close(tether->ends[0]);
    close(tether->ends[1]);
}
