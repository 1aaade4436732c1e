#include "src/live/link/udp.h"

#include <errno.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/socket.h"

#define LOOKUP_SECONDS 5.0

/* A lookup cannot be interrupted and may outlive the transport, so its last holder frees it. */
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

static int send_to(Transport *base, Party party, const void *packet, size_t size, Error *error)
{
    const Udp *udp = (Udp *)base;
    /* With link.peer set, nothing is ever sent elsewhere. */
    const Address *to = party == PARTY_PEER || udp->route.peer.size ? &udp->peer : &udp->sender;
    if (!to->size)
        return 0;
    base->overhead = header_size(to);
    if (sendto(base->descriptor, packet, size, 0, &to->any, to->size) >= 0)
        return 1;
    const char *cause = strerror(errno);
    return FAIL(error, "cannot send to %s: %s", address_text(to).text, cause);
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

/* A named peer that is heard from elsewhere may have moved, and would then no longer hear us. */
static void follow_sender(Transport *base, double now)
{
    Udp *udp = (Udp *)base;
    if (!udp->route.peer.size)
        udp->peer = udp->sender;
    else if (base->seek_peer && !address_equal(&udp->sender, &udp->peer))
        seek_peer(base, now);
}

static PartyName name_of(const Transport *base, Party party)
{
    const Udp *udp = (const Udp *)base;
    PartyName name;
    snprintf(name.text, sizeof name.text, "%s",
             address_text(party == PARTY_PEER ? &udp->peer : &udp->sender).text);
    return name;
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
    Udp *udp = malloc(sizeof *udp);
    if (!udp) {
        close(descriptor);
        error_describe(error, "out of memory");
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
