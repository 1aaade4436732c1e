/*
 * A talker's packet as a host passes it on. Headers outweigh the codes, so on a clean path a brief
 * holds only the newest frame, and 7 bits of its number.
 */
#ifndef LIVE_ROOM_FORWARD_H
#define LIVE_ROOM_FORWARD_H

#include "src/codec/speechcodec.h"
#include "src/live/room/roster.h"

/* `frame` is the newest one's number. A `whole` packet keeps its model, marker and repeats. */
void forward_write(Brief *brief, int member, const CallPacket *call, int64_t frame, bool whole);

/* What a listener remembers of each talker, to restore the headers. Starts as zeros. */
typedef struct {
    int64_t frame;
    double heard;
    uint16_t sequence;
    bool in_pause;
} Forwarded;

/* Returns the talker, or -1 for any other brief. `model` is the host's. */
int forward_read(CallPacket *call, Forwarded talkers[MEMBERS], const Brief *brief,
                 const SpeechcodecModel *model, double now);

#endif
