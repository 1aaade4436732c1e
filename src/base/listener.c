#include "src/base/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/log.h"

#define WARNING_SECONDS 60.0
#define LINGER_SECONDS 2.0
#define LINGER_IDLE_SECONDS 0.1

enum { BACKLOG = 256, ACCEPT_WAIT_MS = 100 };

static void share_port(int socket, int shared)
{
    setsockopt(socket, SOL_SOCKET, SO_REUSEPORT, &shared, sizeof shared);
}

static bool holds_port(int socket, const Address *address)
{
    Address own = {.size = sizeof own.v6};
    return socket >= 0 && getsockname(socket, &own.any, &own.size) == 0 &&
           address_port(&own) == address_port(address);
}

/* SO_REUSEPORT is set only for the moment of binding, so that other programs are still refused. */
static void share_port_with(int socket, const Address *address, Predecessors predecessors,
                            bool shared)
{
    for (int i = 0; i < predecessors.count; i++) {
        if (holds_port(predecessors.sockets[i], address)) {
            share_port(predecessors.sockets[i], shared);
            share_port(socket, shared);
        }
    }
}

int socket_bind(int socket, const Address *address, Predecessors predecessors)
{
    int type = 0;
    getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    share_port_with(socket, address, predecessors, true);
    const bool bound = bind(socket, &address->any, address->size) == 0 &&
                       (type != SOCK_STREAM || listen(socket, BACKLOG) == 0);
    const int cause = errno;
    share_port_with(socket, address, predecessors, false);
    errno = cause;
    return bound ? 0 : -1;
}

int listener_open(const Address *address, Predecessors predecessors, const char *key, Error *error)
{
    const int listener =
        socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0) {
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (socket_bind(listener, address, predecessors) == 0)
            return listener;
    }
    const char *cause = strerror(errno);
    if (listener >= 0)
        close(listener);
    return FAIL(error, "%s: cannot listen at %s: %s", key, address_text(address).text, cause);
}

static void *accept_connections(void *context)
{
    Acceptor *acceptor = context;
    for (double next_warning = 0; acceptor->running;) {
        if (poll(&(struct pollfd){acceptor->listener, POLLIN, 0}, 1, ACCEPT_WAIT_MS) == 0)
            continue;
        Address from = {.size = sizeof from.v6};
        const int connection =
            accept4(acceptor->listener, &from.any, &from.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection >= 0) {
            acceptor->take(acceptor->context, connection, &from);
        } else if (errno != EAGAIN && errno != ECONNABORTED) {
            if (clock_now() >= next_warning) {
                log_warning("a server cannot take clients: %s", strerror(errno));
                next_warning = clock_now() + WARNING_SECONDS;
            }
            poll(NULL, 0, ACCEPT_WAIT_MS);
        }
    }
    return NULL;
}

int acceptor_start(Acceptor *acceptor, Error *error)
{
    acceptor->running = true;
    if (thread_start(&acceptor->thread, accept_connections, acceptor, error) == 0)
        return 0;
    acceptor->running = false;
    return -1;
}

void acceptor_stop(Acceptor *acceptor)
{
    if (atomic_exchange(&acceptor->running, false))
        pthread_join(acceptor->thread, NULL);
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
