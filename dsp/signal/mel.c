#include "dsp/signal/mel.h"

#include <math.h>
#include <stdlib.h>

#include "dsp/signal/fft.h"
#include "dsp/signal/window.h"

#define RANGE 8.0f /* the dynamic range, in log10 units below the peak */
#define BIN_HZ ((double)MEL_RATE / WINDOW)

enum { WINDOW = 400, BINS = WINDOW / 2 + 1 };

struct Mel {
    Fft *fft;
    int bands;
    float window[WINDOW];
    struct {
        int first, end;
        float weights[BINS];
    } filters[MAX_MEL_BANDS];
};

/* Slaney's scale: linear up to 1 kHz, which is mel 15, and logarithmic above. */
static double edge_hertz(int edge, int bands)
{
    const double mel = (15 + 27 * log(MEL_RATE / 2000.0) / log(6.4)) * edge / (bands + 1);
    return mel < 15 ? mel * 200 / 3 : 1000 * pow(6.4, (mel - 15) / 27);
}

Mel *mel_create(int bands)
{
    Mel *mel = calloc(1, sizeof *mel);
    if (!mel || !(mel->fft = fft_create(WINDOW))) {
        free(mel);
        return NULL;
    }
    mel->bands = bands;
    hann_window(mel->window, WINDOW, 1);
    for (int band = 0; band < bands; band++) {
        const double low = edge_hertz(band, bands), peak = edge_hertz(band + 1, bands),
                     high = edge_hertz(band + 2, bands);
        mel->filters[band].first = (int)(low / BIN_HZ) + 1;
        mel->filters[band].end = (int)(high / BIN_HZ) + 1;
        for (int bin = mel->filters[band].first; bin < mel->filters[band].end; bin++)
            mel->filters[band].weights[bin] = (float)(fmin((bin * BIN_HZ - low) / (peak - low),
                                                           (high - bin * BIN_HZ) / (high - peak)) *
                                                      2 / (high - low));
    }
    return mel;
}

void mel_destroy(Mel *mel)
{
    if (mel)
        free(mel->fft);
    free(mel);
}

/* Samples before the start are padded by reflection. */
static void measure_frame(Mel *mel, float *levels, long start, const float *samples, long count)
{
    float windowed[WINDOW];
    Bin bins[BINS] = {0};
    for (long i = 0; i < WINDOW; i++)
        windowed[i] = labs(start + i) < count ? samples[labs(start + i)] * mel->window[i] : 0;
    if (start < count)
        fft_to_bins(mel->fft, bins, windowed);
    for (int band = 0; band < mel->bands; band++) {
        float power = 0;
        for (int bin = mel->filters[band].first; bin < mel->filters[band].end; bin++)
            power += mel->filters[band].weights[bin] *
                     (bins[bin].real * bins[bin].real + bins[bin].imaginary * bins[bin].imaginary);
        levels[band] = log10f(fmaxf(power, 1e-10f));
    }
}

void mel_compute(Mel *mel, float *features, int frames, const float *samples, size_t count)
{
    float peak = -INFINITY;
    for (long frame = 0; frame < frames; frame++)
        measure_frame(mel, features + frame * mel->bands, frame * MEL_HOP - WINDOW / 2, samples,
                      (long)count);
    for (int i = 0; i < frames * mel->bands; i++)
        peak = features[i] > peak ? features[i] : peak;
    for (int i = 0; i < frames * mel->bands; i++)
        features[i] = ((features[i] > peak - RANGE ? features[i] : peak - RANGE) + 4) / 4;
}
