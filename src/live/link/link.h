/* One end of a call: frames out to a peer, and the peer's frames back in order and on time. */
#ifndef LIVE_LINK_LINK_H
#define LIVE_LINK_LINK_H

#include "src/live/link/jitter.h"
#include "src/live/link/session.h"
#include "src/live/problem.h"
#include "src/live/transport.h"
#include "src/settings/settings.h"

/*
 * The sender's DTX and FEC. In speech every frame is sent, and repeated in later packets. In a
 * pause one frame a second is sent, for comfort noise. Starts as all zeros.
 */
typedef struct {
    SpeechcodecFrame recent[MAX_PACKET_FRAMES]; /* newest last */
    float powers[MAX_PACKET_FRAMES];
    float background; /* the noise floor: the lowest recent power */
    int remembered, unsent;
    int hangover;     /* frames still to send after speech */
    int until_update; /* frames until the next comfort-noise update */
    bool open;
} Gate;

/*
 * Returns whether a packet is due, and if so sets the frames and the marker of `message`. The
 * caller sets its `redundancy` and `bundled`. `skip_pauses` turns DTX on. `power` is the frame's
 * signal power at the microphone.
 */
bool gate_step(Gate *gate, Message *message, const SpeechcodecFrame *frame, float power,
               bool skip_pauses);

/* Statistics. They are kept outside the link, so that a reload does not reset them. */
typedef struct {
    int64_t sent, received, lost, late, replayed, rejected; /* packets */
    int64_t bytes_sent, bytes_received;                     /* with the transport's headers */
} LinkCounts;

typedef struct {
    Transport *transport; /* the owner sets this before the first frame or poll */
    uint8_t key[KEY_SIZE];
    const SpeechcodecModel *model, *peer_model; /* the peer's is NULL until it sends */
    const Settings *settings;                   /* read afresh for each frame */
    LinkCounts *counts;
    LinkSession session;
    Gate gate;
    JitterBuffer jitter;

    uint32_t timestamp, peer_timestamp;
    int peer_codebooks;
    bool connected;
    Problem problem; /* the latest mismatch or failure to send */
    int64_t peer_frame;
    double last_frame, last_sent, last_hello, last_heard;
    AddressText heard_from;
    double contested_since, last_contested; /* when packets of a second caller came */
} Link;

/* `key` is NULL for an unencrypted link. */
int link_init(Link *link, const uint8_t *key, const SpeechcodecModel *model,
              const Settings *settings, LinkCounts *counts, Error *error);

void link_send_frame(Link *link, const SpeechcodecFrame *frame, float power, double now);
/* Reads waiting packets into `jitter`, and sends keep-alives. Never waits. */
void link_poll(Link *link, double now);
/* Takes one packet from the transport's latest sender. */
void link_receive(Link *link, const uint8_t *packet, size_t size, double now);

#endif
