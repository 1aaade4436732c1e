/*
 * Replay protection: a challenge-response handshake, and a sliding window of counters.
 *
 * Authentication shows who made a packet, but not when. So with a key, a session is accepted once
 * it has echoed our current challenge, and that challenge is then replaced. Recordings of earlier
 * sessions can never do so, whichever end has restarted. Within a session, each counter is taken
 * once.
 */
#ifndef LIVE_LINK_SESSION_H
#define LIVE_LINK_SESSION_H

#include "src/live/link/wire.h"

typedef struct {
    bool keyed, has_peer;
    SessionId own, peer, former_peer;
    uint64_t stragglers; /* late packets of `former_peer`; many mean that it is still running */
    uint64_t sent;
    Challenge challenge;
    int64_t newest; /* the peer's highest counter */
    uint64_t seen;  /* bit n: newest - n has arrived */
} LinkSession;

typedef enum {
    ADMIT_FRESH,
    ADMIT_NEW_PEER,
    ADMIT_REPLAYED, /* or duplicated by the network */
    ADMIT_UNPROVEN, /* from a session that has yet to echo our challenge */
} Admission;

/* Needs sodium_init(). */
void session_init(LinkSession *session, bool keyed);

/* Gives an outgoing message our identity, challenge and next counter. */
void session_stamp(LinkSession *session, Message *message);

bool session_is_own(const LinkSession *session, const Message *message);
bool session_is_peer(const LinkSession *session, const Message *message);
/* Updates `missing`, the count of lost packets: a gap adds to it, and a late packet subtracts. */
Admission session_admit(LinkSession *session, const Message *message, int64_t *missing);
/* The same, for a packet that is known to be the peer's. */
Admission session_admit_counter(LinkSession *session, uint64_t counter, int64_t *missing);

#endif
