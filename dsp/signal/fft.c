#include "dsp/signal/fft.h"

#include <kiss_fftr.h>
#include <stddef.h>
#include <stdlib.h>

_Static_assert(sizeof(Bin) == sizeof(kiss_fft_cpx), "KissFFT must be built for floats");

struct Fft {
    kiss_fftr_cfg forward, inverse;
    max_align_t plans[];
};

Fft *fft_create(int size)
{
    size_t bytes = 0;
    kiss_fftr_alloc(size, 0, NULL, &bytes); /* only measures */
    const size_t cells = bytes / sizeof(max_align_t) + 1;
    Fft *fft = malloc(sizeof *fft + 2 * cells * sizeof(max_align_t));
    if (!fft)
        return NULL;
    fft->forward = kiss_fftr_alloc(size, 0, fft->plans, &bytes);
    fft->inverse = kiss_fftr_alloc(size, 1, fft->plans + cells, &bytes);
    return fft;
}

void fft_to_bins(Fft *fft, Bin *bins, const float *samples)
{
    kiss_fftr(fft->forward, samples, (kiss_fft_cpx *)bins);
}

void fft_from_bins(Fft *fft, float *samples, const Bin *bins)
{
    kiss_fftri(fft->inverse, (const kiss_fft_cpx *)bins, samples);
}
