/* Where a link listens and sends, and with what key. */
#ifndef LIVE_LINK_ROUTE_H
#define LIVE_LINK_ROUTE_H

#include "src/base/address.h"
#include "src/live/link/wire.h"
#include "src/settings/settings.h"

typedef struct {
    Address local;
    Address peer; /* none: answer whoever calls */
    bool keyed;
    uint8_t key[KEY_SIZE];
} LinkRoute;

int route_resolve(LinkRoute *route, const LinkSettings *settings, Error *error);
bool route_equal(const LinkRoute *a, const LinkRoute *b);
/* Returns a non-blocking socket, or -1. */
int route_bind(const LinkRoute *route, Error *error);

#endif
