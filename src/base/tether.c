/*
 * PR_SET_PDEATHSIG would reach only the child, not what it starts. Instead we hold both ends of a
 * pipe in O_ASYNC mode. When either end closes, the kernel signals the other's owner: the group.
 */
#include "src/base/tether.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int tether_open(Tether *tether, Error *error)
{
    return pipe2(tether->ends, O_CLOEXEC) == 0
               ? 0
               : FAIL(error, "cannot make a pipe: %s", strerror(errno));
}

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
