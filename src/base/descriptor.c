#include "src/base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/path.h"
#include "src/base/threads.h"

static bool should_retry(int descriptor, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, -1);
    return true;
}

ssize_t read_some(int descriptor, void *bytes, size_t capacity)
{
    ssize_t got;
    do
        got = read(descriptor, bytes, capacity);
    while (got < 0 && should_retry(descriptor, POLLIN));
    return got;
}

int write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(descriptor, (const char *)bytes + done, size - done);
        if (put >= 0)
            done += put;
        else if (!should_retry(descriptor, POLLOUT))
            return -1;
    }
    return 0;
}

bool wait_until_ready(int descriptor, short events, double seconds, Stopper stopper)
{
    const double deadline = clock_now() + seconds;
    while (poll(&(struct pollfd){descriptor, events, 0}, 1, STOP_CHECK_MS) <= 0)
        if (should_stop(stopper) || clock_now() > deadline)
            return false;
    return true;
}

bool is_ready_now(int descriptor, short events)
{
    return poll(&(struct pollfd){descriptor, events, 0}, 1, 0) > 0;
}

bool is_raw_line(int descriptor)
{
    struct termios modes;
    return tcgetattr(descriptor, &modes) == 0 && !(modes.c_lflag & ICANON) &&
           !(modes.c_oflag & OPOST);
}

int open_spool(Error *error)
{
    const char *folder = environment("TMPDIR") ? environment("TMPDIR") : "/tmp";
    Path path = path_format("%s/speechd-XXXXXX", folder);
    const int descriptor = mkostemp(path.text, O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, "cannot make a temporary file in %s: %s", folder, strerror(errno));
    unlink(path.text);
    return descriptor;
}
