#include "src/base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/clock.h"

#define KILL_PATIENCE 0.3

pid_t child_start(void)
{
    const pid_t parent = getpid();
    /* An inherited SIG_IGN would take the child's status away. */
    signal(SIGCHLD, SIG_DFL);
    fflush(stdout);
    const pid_t child = fork();
    if (child != 0)
        return child;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(1);
    /* The daemon decides when it ends, even if a terminal or systemd signals both. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    prctl(PR_SET_NAME, "speechd-audio");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* ALSA and JACK print up to a hundred lines at each start. */
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    return 0;
}

bool child_has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static bool ends_within(pid_t child, double seconds)
{
    for (const double deadline = clock_now() + seconds; !child_has_ended(child); poll(NULL, 0, 2))
        if (clock_now() >= deadline)
            return false;
    return true;
}

bool child_finish(pid_t child, double patience)
{
    if (!ends_within(child, patience)) {
        kill(child, SIGKILL);
        /* Even that waits while a process is stuck in a kernel driver. */
        ends_within(child, KILL_PATIENCE);
    }
    int status;
    return waitpid(child, &status, WNOHANG) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == 0;
}
