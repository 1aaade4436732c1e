/* A radio channel's parameters: the AX.25 header, the key and air time. */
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
/* Returns the header's size with any digipeaters, or 0 unless this is a UI frame to SPCH. It adds
 * those that have repeated it to `hops`. */
size_t ax25_read_header(Callsign *source, int *hops, Bytes frame);

enum {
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
    int packet_bytes, port, parity, air_rate;
    bool plain;
    double frame_seconds, keyup_seconds;
    double usable_share; /* of the air time */
} RadioChannel;

int channel_init(RadioChannel *channel, const RadioSettings *settings,
                 const SpeechcodecModel *model, Error *error);

/* How long a packet of `size` bytes keeps the transmitter on. */
double channel_air_seconds(const RadioChannel *channel, size_t size);

#endif
