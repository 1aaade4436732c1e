/*
 * A longer inverse transform does the work of a resampler, and adds no delay. The noise is made at
 * 16 kHz, and its images fill the band.
 */
#include "dsp/vocoder/treble.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The crossover, which starts where the encoder's anti-aliasing filter rolls off. */
    SEAM_START_HZ = 7000,
    SEAM_END_HZ = 7400,
    FADE_START_HZ = 16000,
    FADE_END_HZ = 20000,
    CUT_HZ = 400, /* the width of the roll-off at the source's bandwidth */

    KILOHERTZ = 1000 * FFT_SIZE / SPEECH_RATE, /* in bins */
    NYQUIST = FFT_SIZE / 2,
    FIRST_BIN = SEAM_START_HZ / 1000 * KILOHERTZ,
    END_BIN = FADE_END_HZ / 1000 * KILOHERTZ,
    NOISE_BINS = END_BIN - FIRST_BIN,
    EDGE = 12, /* samples */
};

struct Treble {
    const Kernels *kernels;
    Fft *fft;
    int bandwidth; /* that the cached weights were computed for */
    float lower_weights[NYQUIST], noise_weights[NOISE_BINS];
    float edge[2 * EDGE];
    Bin bins[FULL_FFT_SIZE / 2 + 1];
};

/* A quarter of a sine, from 0 at `zero` to 1 at `one`. Opposite slopes add up to 1 in power. */
static float slope(int bin, int zero, int one)
{
    const float hertz = (float)bin * SPEECH_RATE / FFT_SIZE;
    const float place = (hertz - (float)zero) / (float)(one - zero);
    return place <= 0 ? 0 : place >= 1 ? 1 : sinf((float)M_PI_2 * place);
}

static void set_bandwidth(Treble *treble, int bandwidth)
{
    treble->bandwidth = bandwidth;
    for (int bin = 0; bin < NYQUIST; bin++)
        treble->lower_weights[bin] = has_treble(bandwidth)
                                         ? slope(bin, SEAM_END_HZ, SEAM_START_HZ)
                                         : slope(bin, SPEECH_RATE / 2, SPEECH_RATE / 2 - CUT_HZ);
    for (int bin = FIRST_BIN; bin < END_BIN; bin++) {
        const float fade = slope(bin, FADE_END_HZ, FADE_START_HZ);
        treble->noise_weights[bin - FIRST_BIN] = slope(bin, SEAM_START_HZ, SEAM_END_HZ) * fade *
                                                 fade * slope(bin, bandwidth, bandwidth - CUT_HZ);
    }
    memset(treble->bins, 0, sizeof treble->bins);
}

Treble *treble_create(const Kernels *kernels)
{
    Treble *treble = malloc(sizeof *treble);
    if (!treble)
        return NULL;
    treble->fft = fft_create(FULL_FFT_SIZE);
    if (!treble->fft) {
        free(treble);
        return NULL;
    }
    treble->kernels = kernels;
    hann_window(treble->edge, 2 * EDGE, 1);
    set_bandwidth(treble, 0);
    return treble;
}

void treble_destroy(Treble *treble)
{
    if (treble)
        free(treble->fft);
    free(treble);
}

/* Interpolates the gains, and holds them constant beyond the first and the last point. */
static void find_gains(const Treble *treble, float gains[NOISE_BINS], const float *log_gains)
{
    for (int start = 0; start < NOISE_BINS; start += KILOHERTZ) {
        const int point = (FIRST_BIN + start - NYQUIST) / KILOHERTZ, last = TREBLE_POINTS - 1;
        const float from = log_gains[point < 0      ? 0
                                     : point < last ? point
                                                    : last],
                    to = log_gains[point < last ? point + 1 : last];
        for (int i = 0; i < KILOHERTZ; i++)
            gains[start + i] = from + (to - from) * ((float)i / KILOHERTZ);
    }
    treble->kernels->exp(gains, NOISE_BINS);
    for (int i = 0; i < NOISE_BINS; i++)
        gains[i] *= treble->noise_weights[i];
}

static void add_noise(Treble *treble, const Spectrum *restrict noise, const float *log_gains)
{
    float gains[NOISE_BINS];
    find_gains(treble, gains, log_gains);
    Bin *bins = treble->bins;
    for (int bin = FIRST_BIN; bin < NYQUIST; bin++) {
        bins[bin].real += gains[bin - FIRST_BIN] * noise->real[bin];
        bins[bin].imaginary += gains[bin - FIRST_BIN] * noise->imaginary[bin];
    }
    for (int bin = NYQUIST; bin < FFT_SIZE; bin++) {
        bins[bin].real = gains[bin - FIRST_BIN] * noise->real[FFT_SIZE - bin];
        bins[bin].imaginary = -gains[bin - FIRST_BIN] * noise->imaginary[FFT_SIZE - bin];
    }
    for (int bin = FFT_SIZE; bin < END_BIN; bin++) {
        bins[bin].real = gains[bin - FIRST_BIN] * noise->real[bin - FFT_SIZE];
        bins[bin].imaginary = gains[bin - FIRST_BIN] * noise->imaginary[bin - FFT_SIZE];
    }
}

void treble_render(Treble *treble, float *samples, const Spectrum *lower, const Spectrum *noise,
                   const float log_gains[TREBLE_POINTS], int bandwidth)
{
    if (bandwidth != treble->bandwidth)
        set_bandwidth(treble, bandwidth);
    for (int bin = 0; bin < NYQUIST; bin++)
        treble->bins[bin] = (Bin){treble->lower_weights[bin] * lower->real[bin],
                                  treble->lower_weights[bin] * lower->imaginary[bin]};
    if (has_treble(bandwidth))
        add_noise(treble, noise, log_gains);
    fft_from_bins(treble->fft, samples, treble->bins);
    /* Fades the ends: the filters' ringing wraps round, and a step would click above 8 kHz. */
    for (int i = 0; i < EDGE; i++) {
        samples[i] *= treble->edge[i];
        samples[FULL_FFT_SIZE - 1 - i] *= treble->edge[i];
    }
}
