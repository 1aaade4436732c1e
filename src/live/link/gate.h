/* DTX and FEC: in speech every frame is sent, and repeated; in a pause, one frame a second. */
#ifndef LIVE_LINK_GATE_H
#define LIVE_LINK_GATE_H

#include "src/live/link/wire.h"

/* Starts as all zeros. */
typedef struct {
    SpeechcodecFrame recent[MAX_PACKET_FRAMES]; /* newest last */
    float powers[MAX_PACKET_FRAMES];
    float background; /* the lowest recent power */
    int remembered, unsent;
    int hangover;     /* frames still to send after speech */
    int until_update; /* frames until the next comfort-noise update */
    bool open;
} Gate;

/*
 * If a packet is due, sets the frames and the marker of `message`, whose `redundancy` and `bundled`
 * are already set, and returns true. Unless it may `skip_pauses`, every frame is sent.
 * `power` is that of the microphone's samples.
 */
bool gate_step(Gate *gate, Message *message, const SpeechcodecFrame *frame, float power,
               bool skip_pauses);

#endif
