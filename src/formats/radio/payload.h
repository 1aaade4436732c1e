/* A radio packet's envelope: AX.25 and KISS round it, and a checksum or a seal. See docs/radio.md.
 */
#ifndef FORMATS_RADIO_PAYLOAD_H
#define FORMATS_RADIO_PAYLOAD_H

#include "src/formats/radio/channel.h"
#include "src/formats/radio/kiss.h"

/* The first byte. No AX.25 address starts with both marker bits, so bare packets stand out. */
enum { RADIO_MARKER = 0xC0, FORM_BITS = 0x30, CODEBOOK_BITS = 0x0F };
enum { FORM_VERSION_1 = 0x10, FORM_CODED = 0x20, FORM_PLAIN = 0x30 };
/* Flags in the next two bytes, above the transmission's number and the frame's. */
enum { RADIO_SEALED_FLAG = 0x4000, RADIO_LAST_FLAG = 0x8000 };

/* A packet's header and content, in the clear. */
typedef struct {
    uint8_t bytes[KISS_MAX_DATA];
    size_t size;
    /* Set only by payload_open(). */
    const SpeechcodecModel *model;
    Callsign source;
    int hops; /* through digipeaters */
} Payload;

/* A packet in a KISS frame, ready for the TNC. */
typedef struct {
    uint8_t bytes[KISS_MAX_FRAME];
    size_t size;
    double air_seconds;
    uint32_t fingerprint;
    bool follows; /* it is parity, and belongs in one burst with the packet before */
} KissPacket;

/* The bytes that the envelope adds to a payload. */
size_t envelope_size(const RadioChannel *channel);
void payload_wrap(KissPacket *framed, const Payload *payload, const RadioChannel *channel);
/* Identifies a packet's copies, and its echo. */
uint32_t payload_fingerprint(const Payload *payload, Callsign source);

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
RadioStatus payload_open(Payload *payload, Bytes data, const RadioChannel *channel);
/* Why a packet was refused, as in "it is damaged". */
const char *packet_refusal(RadioStatus status);

#endif
