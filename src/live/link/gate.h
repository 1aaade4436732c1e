/* DTX and FEC: in speech every frame is sent, and repeated; in a pause, one frame a second. */
#ifndef LIVE_LINK_GATE_H
#define LIVE_LINK_GATE_H

#include "src/live/link/wire.h"

/* Starts as all zeros. */
typedef struct {
    LinkFrame recent[MAX_PACKET_FRAMES]; /* newest last */
    float powers[MAX_PACKET_FRAMES];
    float background; /* the lowest recent power */
    int remembered, unsent;
    int hangover;     /* frames still to send after speech */
    int until_update; /* frames until the next comfort-noise update */
    bool open;
} Gate;

typedef struct {
    const uint16_t *codes;
    float speech; /* its probability */
    float power;  /* of the microphone's samples */
} HeardFrame;

/*
 * If a packet is due, sets the frames and the marker of `message`, whose `redundancy` and `bundled`
 * are already set, and returns true. Unless it may `skip_pauses`, every frame is sent.
 */
bool gate_step(Gate *gate, Message *message, HeardFrame frame, bool skip_pauses);

#endif
