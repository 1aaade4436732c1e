/*
 * Mixes channels to mono by their mean. A channel that would cancel those before it, as after a
 * miswired cable, is inverted first. It adds no delay and allocates nothing, so it suits callbacks.
 */
#ifndef DSP_SIGNAL_MIXER_H
#define DSP_SIGNAL_MIXER_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_MIXED_CHANNELS = 64 };

/* Sums over a channel (x), and over the mix of the channels before it (y). */
typedef struct {
    double count, x, y, squares, products;
} MixerSums;

typedef struct {
    int channels, frames; /* frames since the last decision */
    int sure_blocks;
    double decay;
    struct MixerChannel {
        MixerSums block, history;
        int contrary_blocks; /* consecutive blocks that clearly call for the other sign */
        bool inverted;
        float gain; /* fades towards 1 or -1 */
    } each[MAX_MIXED_CHANNELS];
} Mixer;

/* Channels past MAX_MIXED_CHANNELS are never inverted. */
void mixer_init(Mixer *mixer, int rate, int channels);
/* Works in place too. The result does not depend on how the input is split into calls. */
void mixer_mix(Mixer *mixer, float *mono, const float *interleaved, size_t frames);

void copy_to_channels(float *interleaved, const float *mono, size_t frames, int channels);

#endif
