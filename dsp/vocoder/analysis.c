#include "dsp/vocoder/analysis.h"

#include <math.h>
#include <stdlib.h>

enum { PAIR_WINDOW = 384 };

#define BINS_PER_HZ ((double)FFT_SIZE / SPEECH_RATE)

/* Triangular mel filters that each sum to 1. At most two cover a bin, which bounds `weights`. */
typedef struct {
    int bands;
    int first_bin[MEL_BANDS], width[MEL_BANDS];
    double centre[MEL_BANDS]; /* in bins */
    float weights[2 * FFT_BINS];
} MelBank;

struct Analyser {
    const Kernels *kernels;
    Fourier *fft;
    MelBank narrow, wide;
    float window[FFT_SIZE], pair_window[PAIR_WINDOW];
    int faint_frames_left;
};

/* The edge of a mel filter, in bins. Edges are evenly spaced in mel from 30 Hz to Nyquist. */
static double mel_corner(int index, int bands)
{
    const double low = log1p(30.0 / 700), high = log1p(0.5 * SPEECH_RATE / 700);
    return 700 * expm1(low + (high - low) * index / (bands + 1)) * BINS_PER_HZ;
}

static void mel_bank_init(MelBank *bank, int bands)
{
    bank->bands = bands;
    float *weights = bank->weights;
    for (int band = 0; band < bands; band++) {
        const double low = mel_corner(band, bands), centre = mel_corner(band + 1, bands),
                     high = mel_corner(band + 2, bands);
        const int first = (int)low + 1, width = (int)high + 1 - first;
        float sum = 0;
        for (int i = 0; i < width; i++) {
            const int bin = first + i;
            weights[i] = (float)fmin((bin - low) / (centre - low), (high - bin) / (high - centre));
            sum += weights[i];
        }
        for (int i = 0; i < width; i++)
            *weights++ /= sum;
        bank->first_bin[band] = first;
        bank->width[band] = width;
        bank->centre[band] = centre;
    }
}

static void mel_bank_apply(const MelBank *bank, float *out, const float *bins)
{
    const float *weights = bank->weights;
    for (int band = 0; band < bank->bands; band++) {
        float sum = 0;
        for (int i = 0; i < bank->width[band]; i++)
            sum += *weights++ * bins[bank->first_bin[band] + i];
        out[band] = sum;
    }
}

Analyser *analyser_create(const Kernels *kernels)
{
    Analyser *analyser = calloc(1, sizeof *analyser);
    if (!analyser)
        return NULL;
    analyser->fft = fourier_create(kernels);
    if (!analyser->fft) {
        free(analyser);
        return NULL;
    }
    analyser->kernels = kernels;
    mel_bank_init(&analyser->narrow, MEL_BANDS);
    mel_bank_init(&analyser->wide, PERIODICITY_BANDS);
    hann_window(analyser->window, FFT_SIZE, hann_unit_gain(FFT_SIZE));
    hann_window(analyser->pair_window, PAIR_WINDOW, hann_unit_gain(PAIR_WINDOW));
    return analyser;
}

void analyser_destroy(Analyser *analyser)
{
    if (analyser)
        fourier_destroy(analyser->fft);
    free(analyser);
}

static const float *hop_centre(const float *span, int hop)
{
    return span + ANALYSIS_MARGIN + hop * HOP + HOP / 2;
}

void analyse_power(Analyser *analyser, Spectrogram *out, Spectrum spectra[FRAME_HOPS],
                   const float *span)
{
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const float *start = hop_centre(span, hop) - FFT_SIZE / 2;
        fft_forward(analyser->fft, &spectra[hop], start, analyser->window, FFT_SIZE);
        float power[PADDED_BINS];
        for (int i = 0; i < PADDED_BINS; i++)
            power[i] = bin_power(&spectra[hop], i);
        mel_bank_apply(&analyser->narrow, out->power[hop], power);
    }
}

static double power_above(const double *above, const float *power, double place)
{
    const int bin = place < FFT_BINS ? (int)place : FFT_BINS - 1;
    return above[bin] - (place - bin) * power[bin];
}

static void measure_envelope(const MelBank *bank, float *out, const float *power, float hertz)
{
    /* Summing from the top keeps the faint upper bins clear of the loud ones' rounding errors. */
    double above[FFT_BINS + 1] = {0};
    for (int i = FFT_BINS - 1; i >= 0; i--)
        above[i] = above[i + 1] + power[i];
    const double reach = 0.5 * hertz * BINS_PER_HZ;
    for (int band = 0; band < MEL_BANDS; band++) {
        const double centre = bank->centre[band] + 0.5;
        const double low = centre > reach ? centre - reach : 0;
        const double high = centre + reach < FFT_BINS ? centre + reach : FFT_BINS;
        const double sum = power_above(above, power, low) - power_above(above, power, high);
        out[band] = sum > 0 ? (float)(sum / (high - low)) : 0;
    }
}

/* The envelope and the periodicity both come from two windows one pitch period apart. */
static void measure_pair(Analyser *analyser, Spectrogram *out, int hop, const float *centre,
                         float hertz)
{
    const long period = lrintf(SPEECH_RATE / hertz);
    const float *start = centre - period / 2 - PAIR_WINDOW / 2;
    Spectrum early, late, cross;
    fft_forward(analyser->fft, &early, start, analyser->pair_window, PAIR_WINDOW);
    fft_forward(analyser->fft, &late, start + period, analyser->pair_window, PAIR_WINDOW);
    float power[PADDED_BINS];
    for (int i = 0; i < PADDED_BINS; i++) {
        power[i] = 0.5f * (bin_power(&early, i) + bin_power(&late, i));
        cross.real[i] = early.real[i] * late.real[i] + early.imaginary[i] * late.imaginary[i];
        cross.imaginary[i] = early.real[i] * late.imaginary[i] - early.imaginary[i] * late.real[i];
    }
    measure_envelope(&analyser->narrow, out->envelope[hop], power, hertz);

    float real[PERIODICITY_BANDS], imaginary[PERIODICITY_BANDS], total[PERIODICITY_BANDS];
    mel_bank_apply(&analyser->wide, real, cross.real);
    mel_bank_apply(&analyser->wide, imaginary, cross.imaginary);
    mel_bank_apply(&analyser->wide, total, power);
    for (int i = 0; i < PERIODICITY_BANDS; i++) {
        const float x = real[i] / (total[i] + 1e-14f), y = imaginary[i] / (total[i] + 1e-14f);
        out->periodicity[hop][i] = sqrtf(x * x + y * y);
    }
}

void analyse_harmonics(Analyser *analyser, Spectrogram *out, const float *span,
                       const float pitch[FRAME_HOPS])
{
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        measure_pair(analyser, out, hop, hop_centre(span, hop), exp2f(pitch[hop]));
}

static int measure_level(const Spectrogram *spectrogram)
{
    float sum = 0;
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        for (int band = 0; band < MEL_BANDS; band++)
            sum += spectrogram->power[hop][band];
    return (int)lrintf(0.5f * log2f(sum / (FRAME_HOPS * MEL_BANDS) + 1e-20f) + LEVELS);
}

/*
 * Level 0 plays as silence, which would chop up a very quiet talker. So there is a hangover: after
 * any sound, faint frames get level 1, and their features carry the difference. Dither stays
 * silent.
 */
static int choose_level(Analyser *analyser, int measured)
{
    enum { FAINTEST = -3, SOUND = 2, FAINT_FRAMES = 25 };
    if (measured >= SOUND) {
        analyser->faint_frames_left = FAINT_FRAMES;
        return measured < LEVELS ? measured : LEVELS - 1;
    }
    if (analyser->faint_frames_left == 0)
        return measured > 0;
    analyser->faint_frames_left--;
    return measured >= FAINTEST;
}

static void compress(const Kernels *kernels, float *bands, float amplitude)
{
    const float scale = 1 / (amplitude * amplitude);
    for (int i = 0; i < MEL_BANDS; i++)
        bands[i] = bands[i] * scale + 1e-5f;
    kernels->log(bands, MEL_BANDS);
    for (int i = 0; i < MEL_BANDS; i++)
        bands[i] = (bands[i] + 4) / 3;
}

void normalise_spectrogram(Analyser *analyser, Spectrogram *spectrogram)
{
    spectrogram->level = choose_level(analyser, measure_level(spectrogram));
    const float amplitude = level_amplitude((float)spectrogram->level);
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        compress(analyser->kernels, spectrogram->power[hop], amplitude);
        compress(analyser->kernels, spectrogram->envelope[hop], amplitude);
        for (int i = 0; i < PERIODICITY_BANDS; i++)
            spectrogram->periodicity[hop][i] = 2 * (spectrogram->periodicity[hop][i] - 0.6f);
    }
}
