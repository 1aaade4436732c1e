/* A spectrogram of any length in fixed memory: when it is full, neighbouring columns merge. */
#ifndef FORMATS_PICTURE_SONOGRAM_H
#define FORMATS_PICTURE_SONOGRAM_H

#include <stddef.h>
#include <stdint.h>

#include "dsp/signal/fft.h"
#include "dsp/vocoder/grid.h"

enum { SONOGRAM_COLUMNS = 1600, SONOGRAM_MAX_ROWS = FFT_SIZE, SONOGRAM_MAX_RATE = 48000 };

typedef struct {
    Fft *fft;
    int rate, hop;
    int rows; /* from 0 Hz up to half the rate */
    float window[2 * SONOGRAM_MAX_ROWS], samples[2 * SONOGRAM_MAX_ROWS];
    int held;
    int64_t hops, hops_per_column;
    float power[]; /* [SONOGRAM_COLUMNS][rows], summed over each column's hops */
} Sonogram;

/* `rate` is from SPEECH_RATE to SONOGRAM_MAX_RATE. Returns NULL when memory runs out. */
Sonogram *sonogram_create(int rate);
void sonogram_destroy(Sonogram *sonogram);

/* Always returns 0, as a SampleHandler. */
int sonogram_push(void *context, const float *samples, size_t count);

/* The mean power in the column that holds `hop`. */
float sonogram_power(const Sonogram *sonogram, int64_t hop, int row);

#endif
