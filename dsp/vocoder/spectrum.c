#include "dsp/vocoder/spectrum.h"

#include <string.h>

void fft_forward(Fft *fft, Spectrum *out, const float *samples, const float *window, int length)
{
    float windowed[FFT_SIZE];
    for (int i = 0; i < length; i++)
        windowed[i] = samples[i] * window[i];
    memset(windowed + length, 0, (FFT_SIZE - length) * sizeof *windowed);
    Bin bins[PADDED_BINS];
    memset(bins + FFT_BINS, 0, (PADDED_BINS - FFT_BINS) * sizeof *bins);
    fft_to_bins(fft, bins, windowed);
    for (int i = 0; i < PADDED_BINS; i++) {
        out->real[i] = bins[i].real;
        out->imaginary[i] = bins[i].imaginary;
    }
}

void fft_inverse(Fft *fft, float *samples, const Spectrum *in)
{
    Bin bins[FFT_BINS];
    for (int i = 0; i < FFT_BINS; i++)
        bins[i] = (Bin){in->real[i], in->imaginary[i]};
    fft_from_bins(fft, samples, bins);
}
