/* The link's transport over UDP. */
#ifndef LIVE_LINK_UDP_H
#define LIVE_LINK_UDP_H

#include "src/base/socket.h"
#include "src/live/link/wire.h"
#include "src/live/transport.h"
#include "src/settings/settings.h"

/* A link's resolved addresses, and its key. */
typedef struct {
    Address local;
    Address peer;          /* unset to answer whoever calls */
    LinkSettings settings; /* what it was resolved from */
    bool keyed;
    uint8_t key[KEY_SIZE];
} LinkRoute;

/* Resolves host names and reads the key, so it can block for seconds. */
int route_resolve(LinkRoute *route, const LinkSettings *settings, Error *error);
/* Turns the route of a room's host into that of a caller on the same machine. */
void route_call_itself(LinkRoute *route);
/* A peer given by host name compares by that name, since its address may change. */
bool route_equal(const LinkRoute *a, const LinkRoute *b);

/* It may take over the port of `replaced`, which can be NULL. Returns NULL on failure. */
Transport *udp_open(const LinkRoute *route, const Transport *replaced, Error *error);
/* For a room's host, which has many peers on one socket. */
Address udp_sender(const Transport *transport);
int udp_send(Transport *transport, const Address *to, const void *packet, size_t size,
             Error *error);

#endif
