/* A call's packets on the wire: sealed with an AEAD cipher when there is a key. See docs/link.md.
 */
#ifndef LIVE_LINK_WIRE_H
#define LIVE_LINK_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/base/key.h"
#include "src/container/call.h"

enum { WIRE_MAX_SIZE = 512, SESSION_SIZE = 12 };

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

/*
 * A brief is a packet within a session that both ends already know, so it leaves out the session's
 * id and all but 16 bits of the counter. Rooms use them, and so do rings.
 */
enum { BRIEF_TOPICS = 64, BRIEF_MAX_BODY = WIRE_MAX_SIZE - 19 };

typedef struct {
    int topic;
    size_t size;
    uint8_t body[BRIEF_MAX_BODY];
    uint64_t counter;
} Brief;

bool is_brief(Bytes packet);
size_t wire_write_brief(uint8_t packet[WIRE_MAX_SIZE], const Brief *brief, const SessionId *session,
                        const uint8_t *key);
/* Its counter is taken to be the one nearest to `newest`. */
bool wire_read_brief(Brief *brief, Bytes packet, const SessionId *session, int64_t newest,
                     const uint8_t *key);

#endif
