/* A radio channel's parameters: the AX.25 header, the key, packet sizes and air time. */
#ifndef FORMATS_RADIO_CHANNEL_H
#define FORMATS_RADIO_CHANNEL_H

#include "src/base/input.h"
#include "src/base/key.h"
#include "src/settings/settings.h"

/* The header of an AX.25 UI frame, addressed to SPCH. */

enum { AX25_HEADER_SIZE = 16 };

/* As in "N0CALL-7", padded with zeros. It holds only capitals, digits, "-" and "?". */
typedef struct {
    char text[10];
} Callsign;

/* Takes any letter case. Returns false if `callsign` is not one. */
bool ax25_write_header(uint8_t header[AX25_HEADER_SIZE], const char *callsign);
/* Returns the header's size with any digipeaters, or 0 unless this is a UI frame to SPCH. */
size_t ax25_read_header(Callsign *source, Bytes frame);

enum {
    RADIO_MAX_SIZE = 255, /* LoRa's largest payload */
    RADIO_MAX_FRAMES = 50,
    RADIO_HEADER_SIZE = 3,
    RADIO_CHECKSUM_SIZE = 3,
    RADIO_NONCE_SIZE = 8,
    RADIO_TAG_SIZE = 16,
};

typedef struct {
    Callsign callsign; /* empty for bare packets */
    uint8_t ax25[AX25_HEADER_SIZE];
    bool keyed;
    uint8_t key[KEY_SIZE];
    const SpeechcodecModel *model; /* for sending; packets of built-in models are received too */
    int packet_frames;             /* from radio.packet_ms */
    int air_rate;
    double frame_seconds, keyup_seconds;
} RadioChannel;

int channel_init(RadioChannel *channel, const RadioSettings *settings,
                 const SpeechcodecModel *model, Error *error);

typedef struct {
    int codebooks, frames;
} PacketShape;

size_t shape_code_bytes(PacketShape shape);
/* The shape for radio.packet_ms, shortened if it would exceed RADIO_MAX_SIZE. */
PacketShape channel_shape(const RadioChannel *channel, int codebooks);
/* The nearest shape that the channel carries in real time, or else the one with the least load. */
PacketShape channel_fit(const RadioChannel *channel, int codebooks);

/* How long a packet of `size` bytes keeps the transmitter on. */
double channel_air_seconds(const RadioChannel *channel, size_t size);
/* The duty cycle of continuous speech. Above 1, the channel is slower than real time. */
double channel_load(const RadioChannel *channel, PacketShape shape);

#endif
