#include "dsp/vocoder/analysis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/window.h"

enum { PAIR_WINDOW = 384 };

#define BINS_PER_HZ ((double)FFT_SIZE / SPEECH_RATE)

enum { MEL_PANELS = MEL_BANDS / LANES };

/* LANES triangular mel filters that each sum to 1, as a packed matrix over the bins that they
 * cover. */
typedef struct {
    int first_bin, bins;
    const float *weights;
} MelPanel;

_Static_assert(+PERIODICITY_BANDS == +LANES, "the wide bands are one panel");

typedef float Bins[PADDED_BINS];

struct Analyser {
    const Kernels *kernels;
    Fourier *fft;
    MelPanel narrow[MEL_PANELS], wide;
    /* Each kind covers the bins once, but for the narrow panels' overlap and padding. */
    float weights[(2 * PADDED_BINS + 2 * LANES * MEL_PANELS) * LANES];
    double centre[MEL_BANDS]; /* in bins, counted from the lower edge of the first */
    float window[FFT_SIZE], pair_window[PAIR_WINDOW];
    int faint_frames_left;
};

/* The edge of a mel filter, in bins. Edges are evenly spaced in mel from 30 Hz to Nyquist. */
static double mel_corner(int index, int bands)
{
    const double low = log1p(30.0 / 700), high = log1p(0.5 * SPEECH_RATE / 700);
    return 700 * expm1(low + (high - low) * index / (bands + 1)) * BINS_PER_HZ;
}

/* Returns the end of its weights in `room`. */
static float *mel_panel_init(MelPanel *panel, float *room, int first_band, int bands)
{
    panel->weights = room;
    panel->first_bin = (int)mel_corner(first_band, bands) / LANES * LANES;
    panel->bins = PADDED((int)mel_corner(first_band + LANES + 1, bands) + 1) - panel->first_bin;
    for (int row = 0, band = first_band; row < LANES; row++, band++) {
        const double low = mel_corner(band, bands), centre = mel_corner(band + 1, bands),
                     high = mel_corner(band + 2, bands);
        const int first = (int)low + 1, width = (int)high + 1 - first;
        float weights[FFT_BINS], sum = 0;
        for (int i = 0; i < width; i++) {
            const int bin = first + i;
            weights[i] = (float)fmin((bin - low) / (centre - low), (high - bin) / (high - centre));
            sum += weights[i];
        }
        for (int i = 0; i < width; i++)
            room[packed_f32_index(row, first + i - panel->first_bin, 0)] = weights[i] / sum;
    }
    return room + panel->bins * LANES;
}

/* For each hop. The results are `stride` apart. */
static void mel_panel_apply(const Kernels *kernels, const MelPanel *panel, float *out, int stride,
                            Bins bins[FRAME_HOPS])
{
    float covered[FRAME_HOPS * PADDED_BINS];
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        memcpy(covered + hop * panel->bins, bins[hop] + panel->first_bin,
               panel->bins * sizeof *covered);
    kernels->matmul_f32(out, covered, panel->weights,
                        (ProductShape){FRAME_HOPS, LANES, panel->bins, stride});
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
    float *room = mel_panel_init(&analyser->wide, analyser->weights, 0, PERIODICITY_BANDS);
    for (int i = 0; i < MEL_PANELS; i++)
        room = mel_panel_init(&analyser->narrow[i], room, i * LANES, MEL_BANDS);
    for (int band = 0; band < MEL_BANDS; band++)
        analyser->centre[band] = mel_corner(band + 1, MEL_BANDS) + 0.5;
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

WIDE_LOOPS void analyse_power(Analyser *analyser, Spectrogram *out, Spectrum spectra[FRAME_HOPS],
                              const float *span)
{
    Bins power[FRAME_HOPS];
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const float *start = hop_centre(span, hop) - FFT_SIZE / 2;
        fft_forward(analyser->fft, &spectra[hop], start, analyser->window, FFT_SIZE);
        for (int i = 0; i < PADDED_BINS; i++)
            power[hop][i] = bin_power(&spectra[hop], i);
    }
    for (int i = 0; i < MEL_PANELS; i++)
        mel_panel_apply(analyser->kernels, &analyser->narrow[i], (float *)out->power + i * LANES,
                        MEL_BANDS, power);
}

/* The mean power and the cross-spectrum of two windows one pitch period apart. */
typedef struct {
    Bins power[FRAME_HOPS], real[FRAME_HOPS], imaginary[FRAME_HOPS];
} Pairs;

static void measure_pair(Analyser *analyser, Pairs *restrict pairs, int hop, const float *centre,
                         float hertz)
{
    const long period = lrintf(SPEECH_RATE / hertz);
    const float *start = centre - period / 2 - PAIR_WINDOW / 2;
    Spectrum early, late;
    fft_forward(analyser->fft, &early, start, analyser->pair_window, PAIR_WINDOW);
    fft_forward(analyser->fft, &late, start + period, analyser->pair_window, PAIR_WINDOW);
    for (int i = 0; i < PADDED_BINS; i++) {
        pairs->power[hop][i] = 0.5f * (bin_power(&early, i) + bin_power(&late, i));
        pairs->real[hop][i] = early.real[i] * late.real[i] + early.imaginary[i] * late.imaginary[i];
        pairs->imaginary[hop][i] =
            early.real[i] * late.imaginary[i] - early.imaginary[i] * late.real[i];
    }
}

/* `place` is from 0 to FFT_BINS. */
static double power_above(const double *above, const float *power, double place)
{
    const int bin = (int)place;
    return above[bin] - (place - bin) * power[bin];
}

static void measure_envelope(const double *centres, float *out, const float *power, float hertz)
{
    /* Sums from the top, so that rounding errors of loud low bins do not swamp faint ones. */
    double above[FFT_BINS + 2], sum = 0;
    for (int i = FFT_BINS - 1; i >= 0; i -= 2) {
        above[i + 1] = sum + power[i + 1];
        above[i] = sum += (double)power[i] + power[i + 1];
    }
    const double reach = 0.5 * hertz * BINS_PER_HZ;
    for (int band = 0; band < MEL_BANDS; band++) {
        const double centre = centres[band];
        const double low = centre > reach ? centre - reach : 0;
        const double high = centre + reach < FFT_BINS ? centre + reach : FFT_BINS;
        const double within = power_above(above, power, low) - power_above(above, power, high);
        out[band] = within > 0 ? (float)(within / (high - low)) : 0;
    }
}

static void measure_periodicity(Analyser *analyser, float *out, Pairs *pairs)
{
    enum { COUNT = FRAME_HOPS * PERIODICITY_BANDS };
    float real[COUNT], imaginary[COUNT], total[COUNT];
    mel_panel_apply(analyser->kernels, &analyser->wide, real, PERIODICITY_BANDS, pairs->real);
    mel_panel_apply(analyser->kernels, &analyser->wide, imaginary, PERIODICITY_BANDS,
                    pairs->imaginary);
    mel_panel_apply(analyser->kernels, &analyser->wide, total, PERIODICITY_BANDS, pairs->power);
    for (int i = 0; i < COUNT; i++) {
        const float x = real[i] / (total[i] + 1e-14f), y = imaginary[i] / (total[i] + 1e-14f);
        out[i] = sqrtf(x * x + y * y);
    }
}

static float measure_voicing(const Pairs *pairs, int hop)
{
    enum { VOICING_BINS = 48 };
    float cross = 0, power = 0;
    for (int i = 0; i < VOICING_BINS; i++) {
        cross += pairs->real[hop][i];
        power += pairs->power[hop][i];
    }
    return cross > 0 ? cross / (power + 1e-14f) : 0;
}

WIDE_LOOPS void analyse_harmonics(Analyser *analyser, Spectrogram *out, const float *span,
                                  const float pitch[FRAME_HOPS])
{
    Pairs pairs;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const float hertz = exp2f(pitch[hop]);
        measure_pair(analyser, &pairs, hop, hop_centre(span, hop), hertz);
        measure_envelope(analyser->centre, out->envelope[hop], pairs.power[hop], hertz);
        out->voicing[hop] = measure_voicing(&pairs, hop);
    }
    measure_periodicity(analyser, (float *)out->periodicity, &pairs);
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
static int hang_over(Analyser *analyser, int measured)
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

void choose_level(Analyser *analyser, Spectrogram *spectrogram)
{
    spectrogram->level = hang_over(analyser, measure_level(spectrogram));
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

WIDE_LOOPS void normalise_spectrogram(Analyser *analyser, Spectrogram *spectrogram)
{
    const float amplitude = level_amplitude((float)spectrogram->level);
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        compress(analyser->kernels, spectrogram->power[hop], amplitude);
        compress(analyser->kernels, spectrogram->envelope[hop], amplitude);
        for (int i = 0; i < PERIODICITY_BANDS; i++)
            spectrogram->periodicity[hop][i] = 2 * (spectrogram->periodicity[hop][i] - 0.6f);
    }
}
