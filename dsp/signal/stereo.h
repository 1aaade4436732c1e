/*
 * Delays stereo by whole frames of 80 ms, and shows how loud each channel is around each frame.
 * Sound that has been the same in both from the start is delayed by one frame only.
 */
#ifndef DSP_SIGNAL_STEREO_H
#define DSP_SIGNAL_STEREO_H

#include <stdbool.h>
#include <stddef.h>

enum { STEREO_PAST = 12, STEREO_AHEAD = 12 };

typedef struct {
    float left, right; /* variances */
    bool loud;         /* near enough to the recent peak to be somebody's voice */
} StereoLevel;

typedef struct {
    StereoLevel levels[STEREO_PAST + STEREO_AHEAD];
    int count;
    int now; /* the frame that begins */
    float peak;
} StereoWindow;

/* A negative result aborts, and is passed on. */
typedef struct {
    int (*begin_frame)(void *context, const StereoWindow *window, size_t length);
    /* Gets at most STEREO_PIECE samples of each channel, all of one frame. */
    int (*samples)(void *context, const float *interleaved, size_t count);
    void *context;
} StereoHandler;

enum { STEREO_PIECE = 512 };

typedef struct StereoDelay StereoDelay;

/* `ahead` is from 1 to STEREO_AHEAD frames. Returns NULL when memory runs out; free() it. */
StereoDelay *stereo_delay_create(int rate, int ahead, StereoHandler handler);

int stereo_delay_push(StereoDelay *delay, const float *interleaved, size_t count);
int stereo_delay_finish(StereoDelay *delay);

/* From -1 for the left alone to 1 for the right alone: the gains are 1 - it and 1 + it. */
float stereo_balance(StereoLevel level);

#endif
