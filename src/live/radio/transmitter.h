/* Gathers frames into packets, and lets them out no faster than the channel carries them. */
#ifndef LIVE_RADIO_TRANSMITTER_H
#define LIVE_RADIO_TRANSMITTER_H

#include "src/formats/radio/packet.h"
#include "src/live/radio/ptt.h"

enum { BACKLOG_PACKETS = 32, ECHO_PACKETS = 64 };

typedef struct {
    const RadioChannel *channel;
    int packet_frames;
    uint16_t lead_in[PTT_MAX_LEAD_IN][SPEECHCODEC_MAX_CODEBOOKS]; /* newest last */
    RadioPacket packet;
    struct {
        FramedPacket packet;
        double made;
    } backlog[BACKLOG_PACKETS];
    int oldest, waiting;
    double channel_free;
    struct {
        uint32_t fingerprint;
        double until;
    } echoes[ECHO_PACKETS];
    int64_t sent, dropped;
} Transmitter;

void transmitter_init(Transmitter *transmitter, const RadioChannel *channel, PacketShape shape);

/* Takes every frame from the microphone, with what ptt_step() made of it. */
void transmitter_hear(Transmitter *transmitter, const uint16_t *codes, PttStep step, double now);
void transmitter_end(Transmitter *transmitter, double now);

/* Drops what has waited too long. Then, if `may_send`, returns the packet that is due, or NULL. */
const FramedPacket *transmitter_take(Transmitter *transmitter, bool may_send, double now);
/* How long the oldest packet has waited. */
double transmitter_backlog(const Transmitter *transmitter, double now);
/* Whether a packet is one of our own, back from a digipeater or a modem that hears itself. */
bool transmitter_is_echo(const Transmitter *transmitter, const RadioPacket *packet, double now);

#endif
