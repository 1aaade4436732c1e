/* One end of a call: frames out to a peer, and the peer's frames back in order and on time. */
#ifndef LIVE_LINK_LINK_H
#define LIVE_LINK_LINK_H

#include "src/live/link/gate.h"
#include "src/live/link/jitter.h"
#include "src/live/link/route.h"
#include "src/live/link/session.h"

/* They outlive a link, so that a reload does not clear them. */
typedef struct {
    int64_t sent, received, lost, late, replayed, rejected; /* packets */
    int64_t bytes_sent, bytes_received;                     /* with IP and UDP headers */
} LinkCounts;

typedef struct {
    LinkRoute route;
    const SpeechcodecModel *model;
    const Settings *settings; /* read afresh for each frame */
    LinkCounts *counts;
    LinkSession session;
    Gate gate;
    JitterBuffer jitter;
    Address peer;
    int socket;

    uint32_t timestamp, peer_timestamp;
    int peer_codebooks;
    bool connected;
    Error problem; /* the latest mismatch or failure to send */
    Error logged;
    int64_t peer_frame;
    double last_frame, last_sent, last_hello, last_heard, problem_seen;
    double log_debt; /* when the warnings so far will be paid off, at one for every 30 s */
} Link;

/* The link has no socket until link_bind(). */
int link_init(Link *link, const LinkRoute *route, const SpeechcodecModel *model,
              const Settings *settings, LinkCounts *counts, Error *error);
int link_bind(Link *link, Error *error);
void link_unbind(Link *link);

/* Takes all of a frame's codes, and its probability of speech. */
void link_send_frame(Link *link, const uint16_t *codes, float speech, double now);
/* Reads what has arrived into `jitter`, and keeps the peer aware of us. Never waits. */
void link_poll(Link *link, double now);
void link_receive(Link *link, const uint8_t *packet, size_t size, const Address *from, double now);

#endif
