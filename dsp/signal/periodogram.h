/* The power spectrum of a window of samples, by the vector FFT where the processor has one. */
#ifndef DSP_SIGNAL_PERIODOGRAM_H
#define DSP_SIGNAL_PERIODOGRAM_H

#include "dsp/kernels/kernels.h"

typedef struct Periodogram Periodogram;

/*
 * `size` is a power of two, and only the first `bins` are wanted: at most size / 2 + 1. The window
 * is copied. Returns NULL when memory runs out. One thread may use it at a time.
 */
Periodogram *periodogram_create(const Kernels *kernels, const float *window, int size, int bins);
void periodogram_destroy(Periodogram *periodogram);

void periodogram_measure(Periodogram *periodogram, float *power, const float *samples);

#endif
