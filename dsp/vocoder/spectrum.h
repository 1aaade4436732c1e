/* The vocoder's FFT of FFT_SIZE points, with spectra laid out for vector loops. */
#ifndef DSP_VOCODER_SPECTRUM_H
#define DSP_VOCODER_SPECTRUM_H

#include "dsp/kernels/kernels.h"
#include "dsp/signal/fft.h"
#include "dsp/vocoder/grid.h"

enum { PADDED_BINS = PADDED(FFT_BINS) };

/* The bins past FFT_BINS are zeros. */
typedef struct {
    float real[PADDED_BINS], imaginary[PADDED_BINS];
} Spectrum;

static inline float bin_power(const Spectrum *spectrum, int bin)
{
    return spectrum->real[bin] * spectrum->real[bin] +
           spectrum->imaginary[bin] * spectrum->imaginary[bin];
}

typedef struct Fourier Fourier;

/* Returns NULL when memory runs out. One thread may use it at a time. */
Fourier *fourier_create(const Kernels *kernels);
void fourier_destroy(Fourier *fourier);

/* Transforms `length` windowed samples, followed by zeros. `length` is a multiple of 2 * LANES. */
void fft_forward(Fourier *fourier, Spectrum *out, const float *samples, const float *window,
                 int length);
/* Gives FFT_SIZE samples, FFT_SIZE times too large. */
void fft_inverse(Fourier *fourier, float *samples, const Spectrum *in);

#endif
