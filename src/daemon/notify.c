#include "src/daemon/notify.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/words.h"
#include "src/servers/control/socket_path.h"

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
