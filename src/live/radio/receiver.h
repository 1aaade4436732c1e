/*
 * The radio's playout buffer. While a packet is overdue, frames are concealed. If it was lost, they
 * count towards its frames. If it was only late, it is played whole, and the rest of the
 * transmission keeps that extra delay.
 */
#ifndef LIVE_RADIO_RECEIVER_H
#define LIVE_RADIO_RECEIVER_H

#include "src/formats/radio/packet.h"

/* The queue is long, because a recorded message may arrive much faster than real time. */
enum { RECEIVER_FRAMES = 1024 };

/* Starts as zeros, but for `frame_seconds`. */
typedef struct {
    double frame_seconds;
    RadioSequence sequence;
    SpeechcodecFrame queue[RECEIVER_FRAMES];
    const SpeechcodecModel *models[RECEIVER_FRAMES];
    int oldest, waiting;
    bool playing;
    int starved; /* frames played since the queue underran */
    double next_due, last_heard;
    double delay; /* of the latest packet's first frame, from its arrival */
    int64_t received, lost, repeated, overrun; /* packets */
} Receiver;

typedef enum {
    RECEIVED_MORE,
    RECEIVED_START,
    RECEIVED_DOUBLE,  /* dropped, since another station is being heard */
    RECEIVED_OVERRUN, /* dropped, since the queue is full */
} Reception;

typedef struct {
    enum { PLAY_NOTHING, PLAY_FRAME, PLAY_LOST, PLAY_PAUSE } kind;
    const SpeechcodecFrame *frame; /* for PLAY_FRAME, like the model; valid until the next call */
    const SpeechcodecModel *model;
} Playout;

Reception receiver_put(Receiver *receiver, const RadioPacket *packet, double now);
/* Call until it gives PLAY_NOTHING. */
Playout receiver_take(Receiver *receiver, double now);

#endif
