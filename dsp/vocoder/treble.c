/*
 * Upsamples by a three times longer inverse FFT, which adds no delay. The noise is made at 16 kHz,
 * and its spectral images fill the upper band. The long transform is computed as three short ones,
 * each of the delayed and folded spectrum, which give every third sample.
 */
#include "dsp/vocoder/treble.h"

#include <stdlib.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/window.h"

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
    Fourier *fft;
    int bandwidth; /* that the cached weights were computed for */
    float lower_weights[PADDED_BINS], noise_weights[NOISE_BINS];
    float edge[2 * EDGE];
    Spectrum shifts[FULL_BAND_FACTOR]; /* by 0, 1 and 2 samples at the full rate */
};

/* The gains of a bin of the noise, and of its images below and above SPEECH_RATE. */
typedef struct {
    float own[PADDED_BINS], below[PADDED_BINS], above[PADDED_BINS];
} Images;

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
}

Treble *treble_create(const Kernels *kernels)
{
    Treble *treble = calloc(1, sizeof *treble);
    if (!treble)
        return NULL;
    treble->fft = fourier_create(kernels);
    if (!treble->fft) {
        free(treble);
        return NULL;
    }
    treble->kernels = kernels;
    hann_window(treble->edge, 2 * EDGE, 1);
    for (int phase = 0; phase < FULL_BAND_FACTOR; phase++) {
        for (int bin = 0; bin < FFT_BINS; bin++) {
            const double angle = 2 * M_PI * bin * phase / FULL_FFT_SIZE;
            treble->shifts[phase].real[bin] = (float)cos(angle);
            treble->shifts[phase].imaginary[bin] = (float)sin(angle);
        }
    }
    set_bandwidth(treble, 0);
    return treble;
}

void treble_destroy(Treble *treble)
{
    if (treble)
        fourier_destroy(treble->fft);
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

static void find_images(const Treble *treble, Images *images, const float *log_gains)
{
    float gains[NOISE_BINS];
    find_gains(treble, gains, log_gains);
    *images = (Images){0};
    for (int bin = FIRST_BIN; bin <= NYQUIST; bin++)
        images->own[bin] = gains[bin - FIRST_BIN];
    for (int bin = 0; bin <= NYQUIST; bin++)
        images->below[bin] = gains[FFT_SIZE - bin - FIRST_BIN];
    for (int bin = 0; bin < END_BIN - FFT_SIZE; bin++)
        images->above[bin] = gains[FFT_SIZE + bin - FIRST_BIN];
}

/* Between output phases, the two images rotate by 120 degrees in opposite directions. */
static void add_images(Spectrum *restrict sum, const Spectrum *noise, const Images *images,
                       int phase)
{
    static const Bin turns[FULL_BAND_FACTOR] = {{1, 0}, {-0.5f, 0.8660254f}, {-0.5f, -0.8660254f}};
    for (int i = 0; i < PADDED_BINS; i++) {
        const float x = images->own[i] + turns[phase].real * (images->above[i] + images->below[i]),
                    y = turns[phase].imaginary * (images->above[i] - images->below[i]);
        sum->real[i] += x * noise->real[i] - y * noise->imaginary[i];
        sum->imaginary[i] += x * noise->imaginary[i] + y * noise->real[i];
    }
}

static void shift(Spectrum *restrict spectrum, const Spectrum *by)
{
    for (int i = 0; i < PADDED_BINS; i++) {
        const float x = spectrum->real[i], y = spectrum->imaginary[i];
        spectrum->real[i] = x * by->real[i] - y * by->imaginary[i];
        spectrum->imaginary[i] = x * by->imaginary[i] + y * by->real[i];
    }
}

WIDE_LOOPS void treble_render(Treble *treble, float *samples, const Spectrum *lower,
                              const Spectrum *noise, const float log_gains[TREBLE_POINTS],
                              int bandwidth)
{
    if (bandwidth != treble->bandwidth)
        set_bandwidth(treble, bandwidth);
    Images images;
    if (has_treble(bandwidth))
        find_images(treble, &images, log_gains);
    float phases[FULL_BAND_FACTOR][FFT_SIZE];
    for (int phase = 0; phase < FULL_BAND_FACTOR; phase++) {
        Spectrum folded;
        for (int i = 0; i < PADDED_BINS; i++) {
            folded.real[i] = treble->lower_weights[i] * lower->real[i];
            folded.imaginary[i] = treble->lower_weights[i] * lower->imaginary[i];
        }
        if (has_treble(bandwidth))
            add_images(&folded, noise, &images, phase);
        if (phase > 0)
            shift(&folded, &treble->shifts[phase]);
        fft_inverse(treble->fft, phases[phase], &folded);
    }
    for (int i = 0; i < FFT_SIZE; i++)
        for (int phase = 0; phase < FULL_BAND_FACTOR; phase++)
            samples[FULL_BAND_FACTOR * i + phase] = phases[phase][i];
    /* Fades the ends: the filters' ringing wraps round, and a step would click above 8 kHz. */
    for (int i = 0; i < EDGE; i++) {
        samples[i] *= treble->edge[i];
        samples[FULL_FFT_SIZE - 1 - i] *= treble->edge[i];
    }
}
