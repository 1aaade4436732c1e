/* Real transforms. Those of FFT_SIZE points have their spectra laid out for vector loops. */
#ifndef DSP_SIGNAL_FFT_H
#define DSP_SIGNAL_FFT_H

#include "dsp/kernels/kernels.h"
#include "dsp/vocoder/grid.h"

enum { PADDED_BINS = PADDED(FFT_BINS) };

/* The bins past FFT_BINS are zeros. */
typedef struct {
    float real[PADDED_BINS], imaginary[PADDED_BINS];
} Spectrum;

typedef struct {
    float real, imaginary;
} Bin;

typedef struct Fft Fft;

/* Returns NULL when memory runs out. Release with free(). One thread may use it at a time. */
Fft *fft_create(int size);

/* Between `size` samples and size / 2 + 1 bins. A round trip multiplies by `size`. */
void fft_to_bins(Fft *fft, Bin *bins, const float *samples);
void fft_from_bins(Fft *fft, float *samples, const Bin *bins);

/* The next two are for FFT_SIZE. Transforms `length` windowed samples, followed by zeros. */
void fft_forward(Fft *fft, Spectrum *out, const float *samples, const float *window, int length);
/* Gives FFT_SIZE samples, FFT_SIZE times too large. */
void fft_inverse(Fft *fft, float *samples, const Spectrum *in);

/* A periodic Hann window that peaks at `gain`. */
void hann_window(float *window, int length, double gain);
/* The gain with which white noise's variance becomes its power in every bin. */
double hann_unit_gain(int length);

#endif
