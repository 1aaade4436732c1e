/* The rate and channels of interleaved audio, their limits, and integer samples. */
#ifndef DSP_SIGNAL_AUDIO_FORMAT_H
#define DSP_SIGNAL_AUDIO_FORMAT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { MIN_RATE = 4000, MAX_RATE = 384000, MAX_CHANNELS = 8 };

typedef struct {
    int rate, channels;
} AudioFormat;

static inline bool is_valid_format(AudioFormat format)
{
    return format.rate >= MIN_RATE && format.rate <= MAX_RATE && format.channels >= 1 &&
           format.channels <= MAX_CHANNELS;
}

/* Converts a float sample, with full scale at 1, to an integer. Rounds and clips. */
static inline int32_t pcm_integer(float sample, float full_scale)
{
    const float x = sample * full_scale, top = full_scale - 1;
    return (int32_t)lrintf(x > top ? top : x < -full_scale ? -full_scale : x);
}

#endif
