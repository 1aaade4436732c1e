/* The rate and channels of interleaved audio, and their limits. */
#ifndef DSP_SIGNAL_AUDIO_FORMAT_H
#define DSP_SIGNAL_AUDIO_FORMAT_H

#include <stdbool.h>

enum { MIN_RATE = 4000, MAX_RATE = 384000, MAX_CHANNELS = 8 };

typedef struct {
    int rate, channels;
} AudioFormat;

static inline bool is_valid_format(AudioFormat format)
{
    return format.rate >= MIN_RATE && format.rate <= MAX_RATE && format.channels >= 1 &&
           format.channels <= MAX_CHANNELS;
}

#endif
