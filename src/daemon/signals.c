#include "src/daemon/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/words.h"

/* Under the units' TimeoutStopSec. */
enum { STOP_SECONDS = 4 };

static volatile sig_atomic_t stop_wanted, reload_wanted;

static void give_up(void)
{
    static const char message[] =
        "speechd: error: shutting down hung, so the daemon is ending by force\n";
    if (is_ready_now(STDERR_FILENO, POLLOUT))
        write_all(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void on_signal(int number)
{
    if (number == SIGHUP) {
        reload_wanted = true;
    } else if (number == SIGALRM && stop_wanted) {
        give_up();
    } else if (number != SIGALRM && !stop_wanted) {
        stop_wanted = true;
        alarm(STOP_SECONDS);
    }
}

void signals_install(void)
{
    static const int handled[] = {SIGTERM, SIGINT, SIGHUP, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaction(handled[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
        sigaddset(&set, handled[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    /* A log reader that goes away must not kill the daemon. */
    signal(SIGPIPE, SIG_IGN);
}

bool signals_want_stop(void)
{
    return stop_wanted;
}

bool signals_take_reload(void)
{
    if (!reload_wanted)
        return false;
    reload_wanted = false;
    return true;
}
