#include "src/io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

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

bool is_raw_line(int descriptor)
{
    struct termios modes;
    return tcgetattr(descriptor, &modes) == 0 && !(modes.c_lflag & ICANON) &&
           !(modes.c_oflag & OPOST);
}

int open_spool(Error *error)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/speechd-XXXXXX", folder);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, "cannot make a temporary file in %s: %s", folder, strerror(errno));
    unlink(path);
    return descriptor;
}
