#include "src/daemon/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/threads.h"
#include "src/base/words.h"
#include "src/servers/control/client.h"

/* Signals set flags that the main loop checks. */

/* Less than the systemd units' TimeoutStopSec. */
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

/*
 * A thread writes the log, so that a stalled reader cannot block the audio loop. The queue is a
 * pipe: writing a line is atomic, takes no lock of ours, and fails when the pipe is full.
 */

#define DRAIN_SECONDS 0.5

static int ends[2];
static atomic_long unwritten_bytes, dropped_lines;

static void enqueue(const char *line, size_t size)
{
    unwritten_bytes += (long)size;
    if (write(ends[1], line, size) < 0) {
        unwritten_bytes -= (long)size;
        dropped_lines++;
    }
}

static void *write_lines(void *unused)
{
    char bytes[4096];
    for (ssize_t size; (size = read_some(ends[0], bytes, sizeof bytes)) > 0;) {
        write_all(STDERR_FILENO, bytes, size);
        if (unwritten_bytes == size && dropped_lines > 0)
            log_warning("%ld lines of the log were dropped, since nothing was reading it",
                        atomic_exchange(&dropped_lines, 0));
        unwritten_bytes -= size;
    }
    return unused;
}

int log_queue_start(Error *error)
{
    pthread_t thread;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    if (thread_start(&thread, write_lines, NULL, error) < 0)
        return -1;
    pthread_detach(thread);
    log_set_sink(enqueue);
    return 0;
}

void log_queue_stop(void)
{
    for (const double deadline = clock_now() + DRAIN_SECONDS; unwritten_bytes > 0; poll(NULL, 0, 1))
        if (clock_now() > deadline && !is_ready_now(STDERR_FILENO, POLLOUT))
            return;
    log_set_sink(NULL);
}

/* The sd_notify protocol. */

void notify(const char *format, ...)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address;
    if (!path || socket_address(&address, path, &(Error){0}) < 0)
        return;
    if (*path == '@')
        address.sun_path[0] = '\0';
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return;
    sendto(descriptor, text, strlen(text), MSG_NOSIGNAL, (const struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
    close(descriptor);
}

double notify_watchdog_interval(void)
{
    const char *period = getenv("WATCHDOG_USEC"), *watched = getenv("WATCHDOG_PID");
    long long microseconds, process;
    if (!period || !parse_integer(period, 1, LLONG_MAX, &microseconds) ||
        (watched && !parse_integer(watched, getpid(), getpid(), &process)))
        return INFINITY;
    /* systemd recommends half the period. A third leaves room for a late tick. */
    return 1e-6 * (double)microseconds / 3;
}
