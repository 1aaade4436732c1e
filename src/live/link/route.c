#include "src/live/link/route.h"

#include <string.h>

/* Without link.listen: any free port, on loopback if the peer is on loopback. */
static Address local_address_for(const Address *peer)
{
    Address local = {.size = peer->size};
    if (address_is_loopback(peer))
        local = *peer;
    local.any.sa_family = peer->any.sa_family;
    *(local.any.sa_family == AF_INET ? &local.v4.sin_port : &local.v6.sin6_port) = 0;
    return local;
}

static int resolve_addresses(LinkRoute *route, const LinkSettings *settings, Error *error)
{
    Address *local = &route->local, *peer = &route->peer;
    if (!*settings->listen && !*settings->peer)
        return FAIL(error, "mode \"link\" needs link.listen, link.peer or both");
    if (*settings->listen &&
        address_resolve(local, settings->listen, AF_INET, "link.listen", error) < 0)
        return -1;
    if (!*settings->peer)
        return 0;
    if (address_resolve(peer, settings->peer, local->size ? local->any.sa_family : AF_INET,
                        "link.peer", error) < 0)
        return -1;
    if (address_is_wildcard(peer))
        return FAIL(error, "link.peer needs a host, not only a port");
    if (!local->size)
        *local = local_address_for(peer);
    else if (peer->any.sa_family == AF_INET6 &&
             address_resolve(local, settings->listen, AF_INET6, "link.listen", error) < 0)
        return -1;
    if (local->any.sa_family == AF_INET6 && peer->any.sa_family == AF_INET &&
        address_is_wildcard(local))
        address_map_to_v6(peer);
    if (local->any.sa_family != peer->any.sa_family)
        return FAIL(error, "link.listen and link.peer must both be IPv4 or both IPv6");
    return 0;
}

static int check_reach(const LinkRoute *route, Error *error)
{
    const bool peer_is_near = !route->peer.size || address_is_loopback(&route->peer);
    if (!route->keyed && !route->settings.insecure &&
        !(address_is_loopback(&route->local) && peer_is_near))
        return FAIL(error, "a link beyond loopback needs link.key_file (see speechctl keygen), or "
                           "link.insecure = true to send speech in the clear");
    if (address_is_loopback(&route->local) && !peer_is_near)
        return FAIL(error, "link.listen is on loopback, from where link.peer cannot be reached");
    return 0;
}

int route_resolve(LinkRoute *route, const LinkSettings *settings, Error *error)
{
    memset(route, 0, sizeof *route);
    route->settings = *settings;
    route->keyed = *settings->key_file != '\0';
    if (resolve_addresses(route, settings, error) < 0 ||
        (route->keyed && key_read(route->key, settings->key_file, "link.key_file", error) < 0))
        return -1;
    return check_reach(route, error);
}

bool route_has_named_peer(const LinkRoute *route)
{
    const char *peer = route->settings.peer;
    return *peer != '[' && peer[strspn(peer, "0123456789.:")] != '\0';
}

int route_find_peer(const LinkRoute *route, Address *peer, Error *error)
{
    LinkRoute found = *route;
    const int family = route->local.any.sa_family;
    if (address_resolve(&found.peer, route->settings.peer, family, "link.peer", error) < 0)
        return -1;
    if (family == AF_INET6 && found.peer.any.sa_family == AF_INET &&
        address_is_wildcard(&route->local))
        address_map_to_v6(&found.peer);
    if (found.peer.any.sa_family != family || address_is_wildcard(&found.peer))
        return FAIL(error, "link.peer: %s now has the address %s, which this socket cannot reach",
                    route->settings.peer, address_text(&found.peer).text);
    *peer = found.peer;
    return check_reach(&found, error);
}

bool route_equal(const LinkRoute *a, const LinkRoute *b)
{
    const bool same_peer = route_has_named_peer(a) ? strcmp(a->settings.peer, b->settings.peer) == 0
                                                   : address_equal(&a->peer, &b->peer);
    return address_equal(&a->local, &b->local) && same_peer &&
           a->settings.insecure == b->settings.insecure && a->keyed == b->keyed &&
           memcmp(a->key, b->key, KEY_SIZE) == 0;
}
