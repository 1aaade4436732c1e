#include "dsp/vocoder/spectrum.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(+FFT_SIZE == +VECTOR_FFT_SIZE, "the kernels have one size of FFT");

struct Fourier {
    FftTwiddles twiddles;
    const Kernels *kernels;
    Fft *plain; /* NULL if the kernels have an FFT */
};

Fourier *fourier_create(const Kernels *kernels)
{
    Fourier *fourier = calloc(1, sizeof *fourier);
    if (!fourier)
        return NULL;
    fourier->kernels = kernels;
    fft_twiddles_init(&fourier->twiddles);
    if (kernels->fft || (fourier->plain = fft_create(FFT_SIZE)))
        return fourier;
    free(fourier);
    return NULL;
}

void fourier_destroy(Fourier *fourier)
{
    if (fourier)
        free(fourier->plain);
    free(fourier);
}

static void plain_forward(Fft *fft, Spectrum *out, const float *samples, const float *window,
                          int length)
{
    float windowed[FFT_SIZE];
    for (int i = 0; i < length; i++)
        windowed[i] = samples[i] * window[i];
    memset(windowed + length, 0, (FFT_SIZE - length) * sizeof *windowed);
    Bin bins[FFT_BINS];
    fft_to_bins(fft, bins, windowed);
    for (int i = 0; i < FFT_BINS; i++) {
        out->real[i] = bins[i].real;
        out->imaginary[i] = bins[i].imaginary;
    }
}

static void plain_inverse(Fft *fft, float *samples, const Spectrum *in)
{
    Bin bins[FFT_BINS];
    for (int i = 0; i < FFT_BINS; i++)
        bins[i] = (Bin){in->real[i], in->imaginary[i]};
    fft_from_bins(fft, samples, bins);
}

void fft_forward(Fourier *fourier, Spectrum *out, const float *samples, const float *window,
                 int length)
{
    for (int i = PADDED_BINS - LANES; i < PADDED_BINS; i++)
        out->real[i] = out->imaginary[i] = 0;
    if (fourier->plain)
        plain_forward(fourier->plain, out, samples, window, length);
    else
        fourier->kernels->fft(out->real, out->imaginary, samples, window, length,
                              &fourier->twiddles);
}

void fft_inverse(Fourier *fourier, float *samples, const Spectrum *in)
{
    if (fourier->plain)
        plain_inverse(fourier->plain, samples, in);
    else
        fourier->kernels->inverse_fft(samples, in->real, in->imaginary, &fourier->twiddles);
}
