/* Network addresses, written HOST:PORT or [IPv6]:PORT, and listening sockets. */
#ifndef BASE_SOCKET_H
#define BASE_SOCKET_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "models/base/error.h"
#include "src/base/threads.h"

/* All zeros is no address. */
typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size;
} Address;

/*
 * Resolves HOST:PORT, in the `preferred` family if possible. An empty host or * means every
 * interface. `key` is the setting's name, for messages. A DNS lookup can block for seconds.
 */
int address_resolve(Address *address, const char *text, int preferred, const char *key,
                    Error *error);

bool address_equal(const Address *a, const Address *b);
int address_port(const Address *address);
bool address_is_loopback(const Address *address);
bool address_is_wildcard(const Address *address);
/* Converts an IPv4 address to its IPv4-mapped IPv6 form. */
void address_map_to_v6(Address *address);

typedef struct {
    char text[96];
} AddressText;

AddressText address_text(const Address *address);

/* Sockets of ours that a reload is about to replace. An entry of -1 is skipped. */
typedef struct {
    const int *sockets;
    int count;
} Predecessors;

/*
 * Binds a socket, and listens on it if it is a stream. It may share a port with its predecessors,
 * which work until they are closed. Returns -1 with errno set on failure.
 */
int socket_bind(int socket, const Address *address, Predecessors predecessors);

/* Returns a non-blocking TCP socket, or -1. `key` is the setting's name, for messages. */
int listener_open(const Address *address, Predecessors predecessors, const char *key, Error *error);

/* A thread that accepts connections. If descriptors run out, it warns and waits. */
typedef struct {
    /* The owner sets these, and the rest starts as zeros. `take` gets a non-blocking socket. */
    int listener;
    void (*take)(void *context, int connection, const Address *from);
    void *context;

    pthread_t thread;
    atomic_bool running;
} Acceptor;

int acceptor_start(Acceptor *acceptor, Error *error);
/* Leaves the listener open. Does nothing if it was never started. */
void acceptor_stop(Acceptor *acceptor);

/*
 * Briefly reads and discards what a refused client still sends. Closing with unread bytes would
 * reset the connection, and the client might never see the refusal.
 */
void linger(int connection);

#endif
