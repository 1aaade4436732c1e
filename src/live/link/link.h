/* One end of a call: frames out to a peer, and the peer's frames back in order and on time. */
#ifndef LIVE_LINK_LINK_H
#define LIVE_LINK_LINK_H

#include "src/codec/speechcodec.h"
#include "src/live/link/session.h"
#include "src/live/problem.h"
#include "src/live/transport.h"
#include "src/settings/settings.h"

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
    SpeechcodecSender *sender;
    SpeechcodecReceiver *receiver; /* the owner's, which it sets like `transport` */

    uint32_t timestamp; /* of the latest frame that was sent */
    int peer_codebooks;
    bool connected;
    Problem problem; /* the latest mismatch or failure to send */
    double last_sent, last_hello, last_heard;
    AddressText heard_from;
    double contested_since, last_contested; /* when packets of a second caller came */
} Link;

/* `key` is NULL for an unencrypted link. */
int link_init(Link *link, const uint8_t *key, const SpeechcodecModel *model,
              const Settings *settings, LinkCounts *counts, Error *error);
void link_release(Link *link);

void link_send_frame(Link *link, const SpeechcodecFrame *frame, float power, double now);
/* Reads waiting packets into `receiver`, and sends keep-alives. Never waits. */
void link_poll(Link *link, double now);
/* Takes one packet from the transport's latest sender. */
void link_receive(Link *link, const uint8_t *packet, size_t size, double now);

#endif
