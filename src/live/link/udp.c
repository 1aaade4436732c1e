#include "src/live/link/udp.h"

#include <errno.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/log.h"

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
    if (settings->room && (!*settings->listen || *settings->peer))
        return FAIL(error, "the host of a room needs link.listen, and no link.peer; a caller needs "
                           "only link.peer");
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

void route_call_itself(LinkRoute *route)
{
    Address *peer = &route->peer;
    *peer = route->local;
    if (address_is_wildcard(peer) && peer->any.sa_family == AF_INET)
        peer->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else if (address_is_wildcard(peer))
        peer->v6.sin6_addr = in6addr_loopback;
    route->local = local_address_for(peer);
}

/* Whether link.peer is a host's name, whose address may change. */
static bool route_has_named_peer(const LinkRoute *route)
{
    const char *peer = route->settings.peer;
    return *peer != '[' && peer[strspn(peer, "0123456789.:")] != '\0';
}

/* Resolves link.peer again, as route_resolve() does. It can block for seconds. */
static int route_find_peer(const LinkRoute *route, Address *peer, Error *error)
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
           a->settings.insecure == b->settings.insecure && a->settings.room == b->settings.room &&
           a->keyed == b->keyed && memcmp(a->key, b->key, KEY_SIZE) == 0;
}

#define LOOKUP_SECONDS 5.0

/* A DNS lookup. It cannot be cancelled and may outlive the transport, so it is refcounted. */
typedef struct {
    atomic_int holders;
    LinkRoute route;
    Address found;
    Error error;
} Lookup;

typedef struct {
    Transport base;
    Address peer, sender;
    LinkRoute route;
    Lookup *lookup; /* NULL while none is under way */
    double next_lookup;
    Error lookup_error;
} Udp;

static int header_size(const Address *address)
{
    enum { UDP = 8, IPV4 = 20, IPV6 = 40 };
    const bool v6 =
        address->any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr);
    return UDP + (v6 ? IPV6 : IPV4);
}

static ssize_t receive(Transport *base, void *packet, size_t capacity)
{
    Address from = {.size = sizeof from.v6};
    const ssize_t size = recvfrom(base->descriptor, packet, capacity, 0, &from.any, &from.size);
    if (size >= 0) {
        ((Udp *)base)->sender = from;
        base->overhead = header_size(&from);
    }
    return size;
}

Address udp_sender(const Transport *transport)
{
    return ((const Udp *)transport)->sender;
}

int udp_send(Transport *base, const Address *to, const void *packet, size_t size, Error *error)
{
    if (!to->size)
        return 0;
    base->overhead = header_size(to);
    if (sendto(base->descriptor, packet, size, 0, &to->any, to->size) >= 0)
        return 1;
    const char *cause = strerror(errno);
    return FAIL(error, "cannot send to %s: %s", address_text(to).text, cause);
}

/* With link.peer set, a packet from anyone cannot make this end send elsewhere. */
static int send_to(Transport *base, Party party, const void *packet, size_t size, Error *error)
{
    const Udp *udp = (Udp *)base;
    const bool to_peer = party == PARTY_PEER || (party == PARTY_SENDER && udp->route.peer.size);
    return udp_send(base, to_peer ? &udp->peer : &udp->sender, packet, size, error);
}

static void leave_lookup(Lookup *lookup)
{
    if (lookup && --lookup->holders == 0)
        free(lookup);
}

static void *look_up(void *context)
{
    Lookup *lookup = context;
    route_find_peer(&lookup->route, &lookup->found, &lookup->error);
    leave_lookup(lookup);
    return NULL;
}

/* Returns NULL on failure. */
static Lookup *start_lookup(const LinkRoute *route)
{
    Lookup *lookup = malloc(sizeof *lookup);
    if (!lookup)
        return NULL;
    *lookup = (Lookup){.holders = 2, .route = *route};
    pthread_t thread;
    if (thread_start(&thread, look_up, lookup, &(Error){0}) < 0) {
        free(lookup);
        return NULL;
    }
    pthread_detach(thread);
    return lookup;
}

static void take_lookup(Udp *udp, const Lookup *lookup)
{
    if (!error_is_set(&lookup->error) && !address_equal(&lookup->found, &udp->peer)) {
        udp->peer = lookup->found;
        log_note("link: %s has moved to %s", udp->route.settings.peer,
                 address_text(&udp->peer).text);
    }
    if (error_is_set(&lookup->error) &&
        strcmp(lookup->error.message, udp->lookup_error.message) != 0)
        log_warning("%s; the peer's old address stays", lookup->error.message);
    udp->lookup_error = lookup->error;
}

static void seek_peer(Transport *base, double now)
{
    Udp *udp = (Udp *)base;
    if (udp->lookup && udp->lookup->holders == 1) {
        take_lookup(udp, udp->lookup);
        leave_lookup(udp->lookup);
        udp->lookup = NULL;
    }
    if (!udp->lookup && now >= udp->next_lookup) {
        udp->lookup = start_lookup(&udp->route);
        udp->next_lookup = now + LOOKUP_SECONDS;
    }
}

/* Packets from a new address may mean that the peer moved, and no longer receives ours. */
static void follow_sender(Transport *base, double now)
{
    Udp *udp = (Udp *)base;
    if (!udp->route.peer.size)
        udp->peer = udp->sender;
    else if (base->seek_peer && !address_equal(&udp->sender, &udp->peer))
        seek_peer(base, now);
}

static AddressText name_of(const Transport *base, Party party)
{
    const Udp *udp = (const Udp *)base;
    return address_text(party == PARTY_PEER ? &udp->peer : &udp->sender);
}

static void destroy(Transport *base)
{
    leave_lookup(((Udp *)base)->lookup);
    close(base->descriptor);
    free(base);
}

static int open_socket(const Address *local, int replaced, Error *error)
{
    const int family = local->any.sa_family, off = 0, voice = IPTOS_DSCP_EF;
    const int descriptor = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor >= 0 && family == AF_INET6) {
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_TCLASS, &voice, sizeof voice);
    }
    if (descriptor >= 0 && socket_bind(descriptor, local, (Predecessors){&replaced, 1}) == 0) {
        setsockopt(descriptor, IPPROTO_IP, IP_TOS, &voice, sizeof voice);
        return descriptor;
    }
    const char *cause = strerror(errno);
    if (descriptor >= 0)
        close(descriptor);
    return FAIL(error, "link.listen: cannot listen on %s: %s", address_text(local).text, cause);
}

Transport *udp_open(const LinkRoute *route, const Transport *replaced, Error *error)
{
    const int descriptor = open_socket(&route->local, replaced ? replaced->descriptor : -1, error);
    if (descriptor < 0)
        return NULL;
    Udp *udp = allocate(sizeof *udp, error);
    if (!udp) {
        close(descriptor);
        return NULL;
    }
    *udp = (Udp){.base = {receive, send_to, follow_sender,
                          route_has_named_peer(route) ? seek_peer : NULL, name_of, destroy,
                          descriptor, 0},
                 .peer = route->peer,
                 .route = *route,
                 .next_lookup = clock_now() + LOOKUP_SECONDS};
    return &udp->base;
}
