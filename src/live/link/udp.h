/* The link's transport over UDP. */
#ifndef LIVE_LINK_UDP_H
#define LIVE_LINK_UDP_H

#include "src/live/link/route.h"
#include "src/live/transport.h"

/* It may take over the port of `replaced`, which can be NULL. Returns NULL on failure. */
Transport *udp_open(const LinkRoute *route, const Transport *replaced, Error *error);

#endif
