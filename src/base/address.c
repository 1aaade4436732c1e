#include "src/base/address.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "src/base/words.h"

/* Returns the port, or NULL. IPv6 needs brackets, or its last group would look like a port. */
static const char *split(char *host, size_t capacity, const char *text)
{
    const char *colon = strrchr(text, ':');
    long long port;
    if (!colon || !parse_integer(colon + 1, 1, 65535, &port))
        return NULL;
    const bool bracketed = text[0] == '[' && colon[-1] == ']';
    const int length = (int)(colon - text) - 2 * bracketed;
    if (snprintf(host, capacity, "%.*s", length, text + bracketed) >= (int)capacity ||
        (!bracketed && strchr(host, ':')))
        return NULL;
    return colon + 1;
}

int address_resolve(Address *address, const char *text, int preferred, const char *key,
                    Error *error)
{
    char host[256];
    const char *port = split(host, sizeof host, text);
    if (!port)
        return FAIL(error,
                    "%s must be HOST:PORT or [IPv6]:PORT with a port from 1 to 65535, not %s", key,
                    text);
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found;
    const int status =
        getaddrinfo(*host && strcmp(host, "*") != 0 ? host : NULL, port, &hints, &found);
    if (status != 0 || !found)
        return FAIL(error, "%s: cannot find %s: %s", key, host, gai_strerror(status));
    const struct addrinfo *chosen = found;
    while (chosen && chosen->ai_family != preferred)
        chosen = chosen->ai_next;
    chosen = chosen ? chosen : found;
    *address = (Address){.size = chosen->ai_addrlen};
    memcpy(&address->v6, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

bool address_equal(const Address *a, const Address *b)
{
    return a->size == b->size && memcmp(&a->any, &b->any, a->size) == 0;
}

int address_port(const Address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

bool address_is_loopback(const Address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *host = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

bool address_is_wildcard(const Address *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

void address_map_to_v6(Address *address)
{
    const struct sockaddr_in v4 = address->v4;
    *address = (Address){.v6 = {.sin6_family = AF_INET6, .sin6_port = v4.sin_port},
                         .size = sizeof address->v6};
    memset(address->v6.sin6_addr.s6_addr + 10, 0xFF, 2);
    memcpy(address->v6.sin6_addr.s6_addr + 12, &v4.sin_addr, sizeof v4.sin_addr);
}

AddressText address_text(const Address *address)
{
    char host[80], port[8];
    AddressText result = {""};
    if (address->size && getnameinfo(&address->any, address->size, host, sizeof host, port,
                                     sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(result.text, sizeof result.text,
                 address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}
