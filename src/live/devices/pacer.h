/*
 * Keeps the playback queue at a set margin when frames arrive. The clocks of two devices drift
 * apart, and a stall leaves a backlog; either would otherwise end in a dropout or a growing delay.
 */
#ifndef LIVE_DEVICES_PACER_H
#define LIVE_DEVICES_PACER_H

#include <stdbool.h>

/* The most that splice_samples() lengthens a piece by. */
enum { PACER_MAX_GROWTH = 6 };

typedef struct {
    int rate, margin;
    int frames, lowest, total; /* the queue's length over the current window */
    int slip;                  /* samples to add to each frame */
    int excess;                /* samples still to cut */
} Pacer;

typedef struct {
    int silence; /* samples of silence to queue before the frame */
    int change;  /* samples to add to the frame, or if negative to cut, up to all */
} Pacing;

void pacer_init(Pacer *pacer, int rate, int margin_ms);

/* Plans a frame of `count` samples. `queued` is the queue's length, and `starved` an underrun. */
Pacing pacer_next(Pacer *pacer, int queued, bool starved, int count);

#endif
