/* A call's packets on the wire: sealed with an AEAD cipher when there is a key. See docs/link.md.
 */
#ifndef LIVE_LINK_WIRE_H
#define LIVE_LINK_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/base/key.h"
#include "src/container/call.h"

enum { WIRE_MAX_SIZE = 256, SESSION_SIZE = 12 };

/* Random at each start. The first four bytes are RTP's SSRC; unsealed packets have only those. */
typedef struct {
    uint8_t bytes[SESSION_SIZE];
} SessionId;

typedef struct {
    CallPacket call; /* its source and sequence are parts of the next two */
    SessionId session;
    uint64_t counter; /* 48 bits if sealed, else RTP's 16 */
} Message;

typedef enum {
    WIRE_GOOD,
    WIRE_MALFORMED,
    WIRE_OTHER_VERSION,
    WIRE_NOT_SEALED, /* though we have a key */
    WIRE_SEALED,     /* though we have none */
    WIRE_FORGED,     /* altered, or sealed with another key */
} WireStatus;

/* `key` may be NULL. Returns the packet's size. */
size_t wire_write(uint8_t packet[WIRE_MAX_SIZE], const Message *message, const uint8_t *key);
WireStatus wire_read(Message *message, const uint8_t *packet, size_t size, const uint8_t *key);

#endif
