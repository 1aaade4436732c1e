/* One end of a call: frames out to a peer, and the peer's frames back in order and on time. */
#ifndef LIVE_LINK_LINK_H
#define LIVE_LINK_LINK_H

#include "src/codec/speechcodec.h"
#include "src/live/link/session.h"
#include "src/live/problem.h"
#include "src/live/transport.h"
#include "src/settings/settings.h"

enum { PACKETS_PER_POLL = 64 };

/* Statistics. They are kept outside the link, so that a reload does not reset them. */
typedef struct {
    int64_t sent, received, lost, late, replayed, rejected; /* packets */
    int64_t bytes_sent, bytes_received;                     /* with the transport's headers */
} LinkCounts;

/* For the owner, which may leave any of these NULL. */
typedef struct {
    void (*take_call)(void *context, const CallPacket *call, double now); /* with frames */
    void (*take_brief)(void *context, const Brief *brief, double now);
    void *context;
} LinkHandler;

typedef struct {
    LinkHandler handler;
    Transport *transport; /* the owner sets this before the first frame or poll */
    uint8_t key[KEY_SIZE];
    const SpeechcodecModel *model, *peer_model; /* the peer's is NULL until it sends */
    const Settings *settings;                   /* read afresh for each frame */
    LinkCounts *counts;
    LinkSession session;
    SpeechcodecSender *sender;
    SpeechcodecReceiver *receiver; /* the owner's, which it sets like `transport`; or NULL */

    uint32_t timestamp; /* of the latest frame that was sent */
    int sounding;       /* frames that are still sent even in a pause */
    int peer_codebooks;
    bool connected, hosts_room, peer_hosts_room;
    bool quiet;      /* its owner logs who comes and goes */
    uint16_t briefs; /* received: they take counters, and are no lost frames */
    Problem problem; /* the latest mismatch or failure to send */
    double last_sent, last_hello, last_refusal, last_heard;
    AddressText heard_from;
    double contested_since, last_contested; /* when packets of a second caller came */
} Link;

/* `key` is NULL for an unencrypted link. */
int link_init(Link *link, const uint8_t *key, const SpeechcodecModel *model,
              const Settings *settings, LinkCounts *counts, Error *error);
void link_release(Link *link);

/* Returns whether a packet is due. */
bool link_pack_frame(Link *link, CallPacket *call, const SpeechcodecFrame *frame, float power,
                     double now);
void link_send_call(Link *link, const CallPacket *call, double now);
void link_send_frame(Link *link, const SpeechcodecFrame *frame, float power, double now);
void link_send_brief(Link *link, Brief *brief, double now);

/* Reads waiting packets, and calls link_watch(). Never waits. */
void link_poll(Link *link, double now);
/* Sends keep-alives, and notices that the peer is gone. */
void link_watch(Link *link, double now);
/* Takes one packet from the transport's latest sender. */
void link_receive(Link *link, const uint8_t *packet, size_t size, double now);

/* The steps of link_receive() for what is not a brief, between which a host picks the link. */
bool link_open(Link *link, Message *message, Bytes packet, double now);
void link_take(Link *link, Message *message, double now);
/* Tells the sender of `prompt` why it is turned away. */
void link_refuse(Link *link, const Message *prompt, Refusal refusal, double now);

#endif
