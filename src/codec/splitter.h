/*
 * Decides for each frame of stereo whether its channels are one sound with a balance, or two, and
 * gives the signals to code. A vocoder keeps no phase, so only the channels' levels count: one
 * source keeps their ratio, and a talker on each side makes it swing.
 */
#ifndef CODEC_SPLITTER_H
#define CODEC_SPLITTER_H

#include "dsp/signal/mixer.h"
#include "dsp/signal/stereo.h"

typedef struct {
    Mixer mixer;
    int balance; /* as in SpeechcodecExtras */
    bool split, begun;
    float share, step; /* of the right channel that is coded apart, and its rise for each sample */
} Splitter;

void splitter_init(Splitter *splitter, int rate);
/* Sets `balance` and `split`. */
void splitter_begin_frame(Splitter *splitter, const StereoWindow *window, size_t length);
/* The two signals add up to the channels' mean. `right` is filled only if the frame is split. */
void splitter_route(Splitter *splitter, float *first, float *right, const float *interleaved,
                    size_t count);

#endif
