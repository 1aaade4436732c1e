/* Places each packet that is heard: in the current transmission, or at the start of a new one. */
#ifndef FORMATS_RADIO_SEQUENCE_H
#define FORMATS_RADIO_SEQUENCE_H

#include "src/formats/radio/packet.h"

/* Starts as zeros. */
typedef struct {
    Callsign source;
    const SpeechcodecModel *model;
    int transmission, codebooks, next_frame;
    int packet_frames; /* the most in any of its packets */
    uint32_t first_fingerprint;
    bool ended;
} RadioSequence;

typedef struct {
    enum { PACKET_STARTS, PACKET_CONTINUES, PACKET_REPEATS } kind;
    int missing; /* frames just before it, or for a start, since its transmission began */
} Placement;

Placement sequence_place(const RadioSequence *sequence, const RadioPacket *packet);
void sequence_advance(RadioSequence *sequence, const RadioPacket *packet, Placement placement);

#endif
