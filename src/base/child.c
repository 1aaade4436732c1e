#include "src/base/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "src/base/clock.h"

#define KILL_PATIENCE 0.3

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
        /* Even that waits while a process is stuck in a kernel driver. */
        child_ends_within(child, KILL_PATIENCE);
    }
    int status;
    return waitpid(child, &status, WNOHANG) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == 0;
}
