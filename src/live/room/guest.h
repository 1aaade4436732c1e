/* An end with one peer, which may turn out to be a room's host. It adds names and rings to a link.
 */
#ifndef LIVE_ROOM_GUEST_H
#define LIVE_ROOM_GUEST_H

#include "src/live/link/link.h"
#include "src/live/room/forward.h"

/* Starts as zeros, but for `link` and the roster's audience. */
typedef struct {
    Link *link;
    Roster roster; /* of the others. Outside a room, that is the peer alone */
    Forwarded talkers[MEMBERS];
    PersonName known_as;
    SessionId host; /* that the roster is from */
    int64_t losses_seen;
    double named, asked_for_repeats;
} Guest;

/* Polls the link. The audience hears only a room: a lone peer goes to the link's receiver. */
void guest_poll(Guest *guest, PersonName name, double now);
void guest_ring(Guest *guest, double now);
/* Frees its place in a room at once. */
void guest_leave(Guest *guest, double now);

/* For the link's handler, with the guest as the context. */
void guest_take_call(void *guest, const CallPacket *call, double now);
void guest_take_brief(void *guest, const Brief *brief, double now);

#endif
