/* Binding and listening, and the ends of TCP connections. */
#ifndef BASE_LISTENER_H
#define BASE_LISTENER_H

#include "src/base/address.h"
#include "src/base/threads.h"

/* Sockets of ours that a reload is about to replace. An entry of -1 is skipped. */
typedef struct {
    const int *sockets;
    int count;
} Predecessors;

/*
 * Binds a socket, and listens on it if it is a stream. It may overlap its predecessors, which keep
 * working until they are closed. Returns -1 with errno set on failure.
 */
int socket_bind(int socket, const Address *address, Predecessors predecessors);

/* Returns a non-blocking TCP socket, or -1. `key` starts any message. */
int listener_open(const Address *address, Predecessors predecessors, const char *key, Error *error);

/* A thread that accepts connections. Out of descriptors, it warns and waits instead of spinning. */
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
 * Reads and drops what a refused client still sends, for a moment. Closing with unread bytes would
 * reset the connection, and the client might never see the refusal.
 */
void linger(int connection);

#endif
