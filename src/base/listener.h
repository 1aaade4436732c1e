/* Binding and listening, and the ends of TCP connections. */
#ifndef BASE_LISTENER_H
#define BASE_LISTENER_H

#include "src/base/address.h"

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

/*
 * Reads and drops what a refused client still sends, for a moment. Closing with unread bytes would
 * reset the connection, and the client might never see the refusal.
 */
void linger(int connection);

#endif
