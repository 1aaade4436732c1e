/* The queue is a pipe: writes of a line are atomic, take no lock of ours, and fail when it is full.
 */
#include "src/daemon/log_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/log.h"
#include "src/base/threads.h"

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
