/* Listening TCP sockets, and the ends of their connections. */
#ifndef BASE_LISTENER_H
#define BASE_LISTENER_H

#include "src/base/address.h"

/* Returns a non-blocking socket, or -1. `key` starts any message. */
int listener_open(const Address *address, const char *key, Error *error);

/*
 * Reads and drops what a refused client still sends, for a moment. Closing with unread bytes would
 * reset the connection, and the client might never see the refusal.
 */
void linger(int connection);

#endif
