/* DTX and FEC: in speech every frame is sent, and repeated; in a pause, one frame a second. */
#ifndef LIVE_LINK_GATE_H
#define LIVE_LINK_GATE_H

#include "src/live/link/wire.h"

/* Starts as all zeros. */
typedef struct {
    LinkFrame recent[MAX_PACKET_FRAMES]; /* newest last */
    int remembered;
    int hangover;     /* frames still to send after speech */
    int until_update; /* frames until the next comfort-noise update */
    bool open;
} Gate;

/*
 * Takes a frame and its probability of speech. If a packet is due, sets the frames and the marker
 * of `message`, whose redundancy is already set, and returns true.
 */
bool gate_step(Gate *gate, Message *message, const uint16_t *codes, float speech);

#endif
