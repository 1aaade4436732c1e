/* What a radio packet holds. Each decodes by itself. docs/radio.md has the layout. */
#ifndef FORMATS_RADIO_PACKET_H
#define FORMATS_RADIO_PACKET_H

#include "src/formats/radio/payload.h"

/* Transmission numbers and frame numbers wrap at these. */
enum { RADIO_TRANSMISSIONS = 8, RADIO_FRAME_NUMBERS = 2048 };

/* The byte after the header: two flags, and the number of frames. */
enum { PROTECTED_FLAG = 0x80, VARIES_FLAG = 0x40, FRAME_BITS = 0x3F, PARITY_BYTE = 0xBF };
/* A payload's size before its codes, without and with its place in a block of parity. */
enum { PACKET_START = RADIO_HEADER_SIZE + 1, PROTECTED_START = PACKET_START + 2 };

typedef struct {
    int codebooks, frames;
} PacketShape;

/* Without range coding. */
size_t shape_code_bytes(PacketShape shape, bool plain);

typedef struct {
    int transmission, first_frame;
    bool last;   /* of its transmission; only such a packet may be without frames */
    bool varies; /* the transmission's packets differ in their codebooks */
    PacketShape shape;
    SpeechcodecFrame frames[RADIO_MAX_FRAMES]; /* one that is read may be lost */
    /* Set only by packet_read(). */
    const SpeechcodecModel *model;
    Callsign source;
    int hops;
    uint32_t fingerprint;
} RadioPacket;

/* Range-codes packets. Starts as zeros, and follows the model that it is given. */
typedef struct {
    const SpeechcodecModel *model;
    SpeechcodecCompressor *compressor; /* NULL if the model has no heads */
} PacketCoder;

void packet_coder_use(PacketCoder *coder, const SpeechcodecModel *model);
void packet_coder_release(PacketCoder *coder);

/* `place` is the block's number and the packet's index in it, or NULL without parity. */
void packet_write(Payload *payload, const RadioPacket *packet, const uint8_t *place,
                  PacketCoder *coder, const RadioChannel *channel);
/* Writes only the header. */
void packet_write_header(Payload *payload, const RadioPacket *packet, const RadioChannel *channel);
int payload_transmission(const Payload *payload);
/* Returns false if it is damaged. */
bool packet_read(RadioPacket *packet, const Payload *payload, PacketCoder *coder);

/* Sequencing: whether a received packet continues a transmission, repeats, or starts a new one. */

/* Starts as zeros. */
typedef struct {
    Callsign source;
    const SpeechcodecModel *model;
    int transmission, codebooks, hops, next_frame;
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
