/*
 * The adaptive jitter buffer: reorders frames, and schedules their playout.
 *
 * Frame n is due at n frame lengths plus an offset. The offset is the 95th percentile of recent
 * transit times, plus a wait for FEC that depends on recent loss. It adapts in pauses, where that
 * is inaudible, or by whole frames if it is far off.
 */
#ifndef CODEC_JITTER_H
#define CODEC_JITTER_H

#include <stdbool.h>
#include <stdint.h>

#include "src/codec/speechcodec.h"
#include "src/container/call.h"

static inline bool is_quiet(const SpeechcodecFrame *frame)
{
    return frame->activity == 0;
}

/*
 * Estimates the FEC depth: how many later packets to wait for, whose redundancy can replace a lost
 * frame. It rises within a few losses, and falls only after a loss-free stretch. Starts as zeros.
 */
typedef struct {
    uint64_t history; /* bit n: the nth packet back was lost */
    int hold;         /* packets until the depth may fall */
    int depth;        /* the result, in packets */
} LossMeter;

enum { JITTER_SLOTS = 64, JITTER_HISTORY = 64 };

typedef struct {
    double frame_seconds;
    bool running, in_pause;
    double offset, repeat_wait;
    double grace; /* how long past its time a missing frame is awaited; the owner may set it */
    LossMeter loss;
    int64_t next, newest, last_played;
    int late_in_a_row;
    struct {
        int64_t index;
        SpeechcodecFrame frame;
        const SpeechcodecModel *model;
    } slots[JITTER_SLOTS];
    struct {
        double arrival, transit;
    } history[JITTER_HISTORY];
    int64_t history_count;
} JitterBuffer;

typedef struct {
    enum { PLAY_NOTHING, PLAY_FRAME, PLAY_LOST, PLAY_PAUSE } kind;
    const SpeechcodecFrame *frame; /* for PLAY_FRAME; valid until the next call */
    double share; /* of a frame's length to play, which is below 1 only in a pause */
    const SpeechcodecModel *model; /* for PLAY_FRAME */
} Playout;

void jitter_init(JitterBuffer *jitter, double frame_seconds);

/*
 * `newest` is the index of the packet's last frame, and `lost` the number of packets missing just
 * before it. Returns false if that frame came too late.
 */
bool jitter_put(JitterBuffer *jitter, const CallPacket *packet, const SpeechcodecModel *model,
                int64_t newest, int64_t lost, double now);
/* Call until it gives PLAY_NOTHING. */
Playout jitter_take(JitterBuffer *jitter, double now);

/* The playout delay of the latest packet's newest frame, in seconds. */
double jitter_delay(const JitterBuffer *jitter);

#endif
