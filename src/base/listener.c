#include "src/base/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"

#define LINGER_SECONDS 2.0
#define LINGER_IDLE_SECONDS 0.1

enum { BACKLOG = 256 };

int listener_open(const Address *address, const char *key, Error *error)
{
    const int listener =
        socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (listener >= 0 && bind(listener, &address->any, address->size) == 0 &&
        listen(listener, BACKLOG) == 0)
        return listener;
    const char *cause = strerror(errno);
    if (listener >= 0)
        close(listener);
    return FAIL(error, "%s: cannot listen at %s: %s", key, address_text(address).text, cause);
}

void linger(int connection)
{
    char bytes[16384];
    const double deadline = clock_now() + LINGER_SECONDS;
    shutdown(connection, SHUT_WR);
    while (clock_now() < deadline &&
           wait_until_ready(connection, POLLIN, LINGER_IDLE_SECONDS, (Stopper){0}) &&
           recv(connection, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
}
