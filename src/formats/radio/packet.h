/* Voice packets for radio. Each decodes by itself. docs/radio.md has the layout. */
#ifndef FORMATS_RADIO_PACKET_H
#define FORMATS_RADIO_PACKET_H

#include "src/formats/radio/channel.h"
#include "src/formats/radio/kiss.h"

/* Transmission numbers and frame numbers wrap at these. */
enum { RADIO_TRANSMISSIONS = 8, RADIO_FRAME_NUMBERS = 2048 };

typedef struct {
    int transmission, first_frame;
    bool last; /* of its transmission; only such a packet may be without frames */
    PacketShape shape;
    uint16_t codes[RADIO_MAX_FRAMES * SPEECHCODEC_MAX_CODEBOOKS]; /* [frame][shape.codebooks] */
    /* Set only by packet_read(). */
    const SpeechcodecModel *model;
    Callsign source;
    uint32_t fingerprint;
} RadioPacket;

/* A packet in a KISS frame, ready for the TNC. */
typedef struct {
    uint8_t bytes[KISS_MAX_FRAME];
    size_t size;
    double air_seconds;
    uint32_t fingerprint; /* identifies its echo */
} KissPacket;

/* Returns the number of frames that the packet now holds. */
int packet_add_frame(RadioPacket *packet, const uint16_t *codes);
SpeechcodecFrame packet_frame(const RadioPacket *packet, int index);
/* Serialises `packet` into `framed`, and resets it to be the next one of its transmission. */
void packet_flush(RadioPacket *packet, KissPacket *framed, const RadioChannel *channel);

typedef enum {
    RADIO_GOOD,
    RADIO_FOREIGN, /* other traffic on the channel */
    RADIO_DAMAGED,
    RADIO_OTHER_VERSION,
    RADIO_SEALED,
    RADIO_NOT_SEALED,
    RADIO_FORGED,
} RadioStatus;

/* Takes a KISS frame's data, with or without AX.25. Sets `source` even if it refuses the rest. */
RadioStatus packet_read(RadioPacket *packet, Bytes data, const RadioChannel *channel);
/* Why a packet was refused, as in "it is damaged". */
const char *packet_refusal(RadioStatus status);

/* Sequencing: whether a received packet continues a transmission, repeats, or starts a new one. */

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
    int missing; /* frames lost just before it, or since its transmission's start */
} Placement;

Placement sequence_place(const RadioSequence *sequence, const RadioPacket *packet);
void sequence_advance(RadioSequence *sequence, const RadioPacket *packet, Placement placement);

#endif
