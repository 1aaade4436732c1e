/* A spectrogram of any length in fixed memory: when it is full, neighbouring columns merge. */
#ifndef FORMATS_PICTURE_SONOGRAM_H
#define FORMATS_PICTURE_SONOGRAM_H

#include "dsp/signal/fft.h"

enum { SONOGRAM_COLUMNS = 1600, SONOGRAM_ROWS = FFT_SIZE / 2, SONOGRAM_HOP = 80 };

typedef struct {
    Fft *fft;
    float window[FFT_SIZE], samples[FFT_SIZE];
    int held;
    int64_t hops, hops_per_column;
    float power[SONOGRAM_COLUMNS][SONOGRAM_ROWS]; /* summed over each column's hops */
} Sonogram;

/* Returns NULL when memory runs out. */
Sonogram *sonogram_create(void);
void sonogram_destroy(Sonogram *sonogram);

/* Takes audio at SPEECH_RATE. Always returns 0, as a SampleHandler. */
int sonogram_push(void *context, const float *samples, size_t count);

/* The mean power in the column that holds `hop`. */
float sonogram_power(const Sonogram *sonogram, int64_t hop, int row);

#endif
