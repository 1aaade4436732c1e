/* Network addresses, written HOST:PORT or [IPv6]:PORT. */
#ifndef BASE_ADDRESS_H
#define BASE_ADDRESS_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "models/base/error.h"

/* All zeros is no address. */
typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size;
} Address;

/*
 * Resolves HOST:PORT, in the `preferred` family if possible. An empty host or * means every
 * interface. Errors start with `key`, the setting's name. A DNS lookup can block for seconds.
 */
int address_resolve(Address *address, const char *text, int preferred, const char *key,
                    Error *error);

bool address_equal(const Address *a, const Address *b);
int address_port(const Address *address);
bool address_is_loopback(const Address *address);
bool address_is_wildcard(const Address *address);
/* Converts an IPv4 address to its IPv4-mapped IPv6 form. */
void address_map_to_v6(Address *address);

typedef struct {
    char text[96];
} AddressText;

AddressText address_text(const Address *address);

#endif
