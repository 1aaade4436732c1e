#include "src/base/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/log.h"
#include "src/base/words.h"

/* Returns the port, or NULL. IPv6 needs brackets, or its last group would look like a port. */
static const char *split(char *host, size_t capacity, const char *text)
{
    const char *colon = strrchr(text, ':');
    long long port;
    if (!colon || !parse_integer(colon + 1, 1, 65535, &port))
        return NULL;
    const bool bracketed = text[0] == '[' && colon[-1] == ']';
    const int length = (int)(colon - text) - 2 * bracketed;
    if (snprintf(host, capacity, "%.*s", length, text + bracketed) >= (int)capacity ||
        (!bracketed && strchr(host, ':')))
        return NULL;
    return colon + 1;
}

int address_resolve(Address *address, const char *text, int preferred, const char *key,
                    Error *error)
{
    char host[256];
    const char *port = split(host, sizeof host, text);
    if (!port)
        return FAIL(error,
                    "%s must be HOST:PORT or [IPv6]:PORT with a port from 1 to 65535, not %s", key,
                    text);
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found;
    const int status =
        getaddrinfo(*host && strcmp(host, "*") != 0 ? host : NULL, port, &hints, &found);
    if (status != 0 || !found)
        return FAIL(error, "%s: cannot find %s: %s", key, host, gai_strerror(status));
    const struct addrinfo *chosen = found;
    while (chosen && chosen->ai_family != preferred)
        chosen = chosen->ai_next;
    chosen = chosen ? chosen : found;
    *address = (Address){.size = chosen->ai_addrlen};
    memcpy(&address->v6, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

bool address_equal(const Address *a, const Address *b)
{
    return a->size == b->size && memcmp(&a->any, &b->any, a->size) == 0;
}

int address_port(const Address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

bool address_is_loopback(const Address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *host = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

bool address_is_wildcard(const Address *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

void address_map_to_v6(Address *address)
{
    const struct sockaddr_in v4 = address->v4;
    *address = (Address){.v6 = {.sin6_family = AF_INET6, .sin6_port = v4.sin_port},
                         .size = sizeof address->v6};
    memset(address->v6.sin6_addr.s6_addr + 10, 0xFF, 2);
    memcpy(address->v6.sin6_addr.s6_addr + 12, &v4.sin_addr, sizeof v4.sin_addr);
}

AddressText address_text(const Address *address)
{
    char host[80], port[8];
    AddressText result = {""};
    if (address->size && getnameinfo(&address->any, address->size, host, sizeof host, port,
                                     sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(result.text, sizeof result.text,
                 address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}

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
