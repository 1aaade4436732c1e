#include "src/live/link/udp.h"

#include <errno.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/listener.h"

typedef struct {
    Transport base;
    Address peer, sender;
    bool peer_is_set; /* by link.peer, so that nothing is ever sent elsewhere */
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
    const Address *to = party == PARTY_PEER || udp->peer_is_set ? &udp->peer : &udp->sender;
    if (!to->size)
        return 0;
    base->overhead = header_size(to);
    if (sendto(base->descriptor, packet, size, 0, &to->any, to->size) >= 0)
        return 1;
    const char *cause = strerror(errno);
    return FAIL(error, "cannot send to %s: %s", address_text(to).text, cause);
}

static void follow_sender(Transport *base)
{
    Udp *udp = (Udp *)base;
    if (!udp->peer_is_set)
        udp->peer = udp->sender;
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
    *udp = (Udp){.base = {receive, send_to, follow_sender, name_of, destroy, descriptor, 0},
                 .peer = route->peer,
                 .peer_is_set = route->peer.size > 0};
    return &udp->base;
}
