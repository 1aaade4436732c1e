/* The radio's sending side: push-to-talk, packetisation, and pacing to the channel's rate. */
#ifndef LIVE_RADIO_TRANSMITTER_H
#define LIVE_RADIO_TRANSMITTER_H

#include <stdbool.h>

#include "src/formats/radio/packer.h"

/* Push-to-talk: decides, frame by frame, when a transmission starts and ends. */

enum { PTT_MAX_LEAD_IN = 6 };

/* Starts as zeros, but for the first four fields. */
typedef struct {
    bool vox;
    int limit_frames;
    int tail_frames; /* after the release, for the audio that is still on its way to the encoder */
    int echo_frames; /* that playback takes through the devices, back to the encoder */
    bool keyed;
    bool timed_out; /* VOX stays off until the next pause */
    int sent, remaining, speech_run, quiet_run, echo_left;
    int idle; /* unsent frames that are available as pre-roll */
} Ptt;

typedef struct {
    float speech; /* the VAD's probability for the frame */
    bool muted;
    bool speaker_busy; /* the microphone may be picking up playback */
} PttInput;

typedef struct {
    bool send;   /* this frame */
    int lead_in; /* frames of pre-roll to send first, at the start of a transmission */
    bool last, timed_out;
} PttStep;

PttStep ptt_step(Ptt *ptt, PttInput input);
/* Ends a transmission from outside. */
void ptt_release(Ptt *ptt);

/* The packet queue. */

enum { BACKLOG_PACKETS = 256, ECHO_PACKETS = 128 };

typedef struct {
    Packer packer;
    double now;                                /* of the latest frame */
    SpeechcodecFrame lead_in[PTT_MAX_LEAD_IN]; /* newest last */
    struct {
        KissPacket packet;
        double made;
    } backlog[BACKLOG_PACKETS];
    int oldest, waiting;
    double channel_free;
    double excused; /* how long this transmission waited for another station */
    struct {
        uint32_t fingerprint;
        double until;
    } echoes[ECHO_PACKETS];
    int64_t sent, dropped;
} Transmitter;

void transmitter_init(Transmitter *transmitter, const RadioChannel *channel, PacketPlan plan);

/* Takes every frame from the microphone, with its result from ptt_step(). */
void transmitter_hear(Transmitter *transmitter, const SpeechcodecFrame *frame, PttStep step,
                      double now);
void transmitter_end(Transmitter *transmitter, double now);

/* Drops what has waited too long. Then, if `may_send`, returns the packet that is due, or NULL. */
const KissPacket *transmitter_take(Transmitter *transmitter, bool may_send, double now);
/* Call it instead while another station has the channel. That wait makes no packet stale. */
void transmitter_defer(Transmitter *transmitter, double now);
/* How long the oldest packet has waited. */
double transmitter_backlog(const Transmitter *transmitter, double now);
/* Whether a packet is one of our own, back from a digipeater or a modem that hears itself. */
bool transmitter_is_echo(const Transmitter *transmitter, uint32_t fingerprint, double now);

#endif
