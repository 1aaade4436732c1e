/* Takes a hop from its spectrum to 48 kHz, and fills the band above 8 kHz with shaped noise. */
#ifndef DSP_VOCODER_TREBLE_H
#define DSP_VOCODER_TREBLE_H

#include <stdbool.h>

#include "dsp/vocoder/spectrum.h"

enum {
    FULL_BAND_FACTOR = 3,
    FULL_FFT_SIZE = FULL_BAND_FACTOR * FFT_SIZE,
    TREBLE_POINTS = 9, /* gains at 8, 9 ... 16 kHz */
};

typedef struct Treble Treble;

/* Returns NULL when memory runs out. */
Treble *treble_create(const Kernels *kernels);
void treble_destroy(Treble *treble);

static inline bool has_treble(int bandwidth)
{
    return bandwidth > SPEECH_RATE / 2;
}

/*
 * Gives FULL_FFT_SIZE samples, scaled by FFT_SIZE. It adds nothing to `lower` above `bandwidth` Hz.
 * `noise` is white. The noise and the gains are read only if has_treble(bandwidth).
 */
void treble_render(Treble *treble, float *samples, const Spectrum *lower, const Spectrum *noise,
                   const float log_gains[TREBLE_POINTS], int bandwidth);

#endif
