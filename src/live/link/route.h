/* Where a link listens and sends, and with what key. */
#ifndef LIVE_LINK_ROUTE_H
#define LIVE_LINK_ROUTE_H

#include "src/base/socket.h"
#include "src/live/link/wire.h"
#include "src/settings/settings.h"

typedef struct {
    Address local;
    Address peer;          /* unset to answer whoever calls */
    LinkSettings settings; /* what it was resolved from */
    bool keyed;
    uint8_t key[KEY_SIZE];
} LinkRoute;

/* Looks names up and reads the key, so it can take seconds. */
int route_resolve(LinkRoute *route, const LinkSettings *settings, Error *error);
/* Whether link.peer is a host's name, whose address may change. */
bool route_has_named_peer(const LinkRoute *route);
/* Looks that name up again, under the same rules. It can take seconds. */
int route_find_peer(const LinkRoute *route, Address *peer, Error *error);
/* A named peer is the same peer at any address. */
bool route_equal(const LinkRoute *a, const LinkRoute *b);

#endif
