/*
 * Each hop cuts 2 * HOP samples from both sources with a Hann window, filters them in the
 * frequency domain and overlap-adds the result. The pulses' filter has minimum phase, which is a
 * linear map of its log gains; the noise's has zero phase.
 *
 * The reference sound takes its noise from a stored loop. The natural sound has Gaussian noise with
 * an envelope, and adds a phase of its own to the pulses. train/synthesis.py defines both.
 */
#include "dsp/vocoder/synthesis.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/kernels.h"
#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/window.h"
#include "dsp/vocoder/grid.h"

/* This and GaussianNoise start as all zeros. */
typedef struct {
    double turns;
    float samples[2 * HOP];
    float sines[2 * HOP], cosines[2 * HOP]; /* of the fundamental's phase */
} PulseTrain;

/* Two independent streams of unit Gaussian noise, which depend on the position alone. */
typedef struct {
    uint32_t position;
    float lower[2 * HOP], upper[2 * HOP];
} GaussianNoise;

#define TOP_HARMONIC_HZ 7900.0f
#define NOISE_SEED 0x9E3779B9u

static void drop_first_hop(float samples[2 * HOP])
{
    memcpy(samples, samples + HOP, HOP * sizeof *samples);
}

/* Wraps to within half a turn of 0. `turns` is at least -0.5. */
static double nearest_turn(double turns)
{
    return turns - (int)(turns + 0.5);
}

/* Gives each sample's frequency and half its phase. */
static void advance_phase(PulseTrain *train, float *hertz, float *half_phase, float from, float to)
{
    const double ratio = exp2(((double)to - from) / HOP);
    double step = exp2((double)from) / SPEECH_RATE, sum = train->turns, steps[HOP], turns[HOP];
    for (int i = 0; i < HOP; i++, step *= ratio) {
        steps[i] = step;
        turns[i] = sum += step;
    }
    /* Apart from the running sum, this vectorises. */
    for (int i = 0; i < HOP; i++) {
        const float half = (float)(M_PI * nearest_turn(turns[i]));
        half_phase[i] = fabsf(half) < 5e-6f ? 5e-6f : half;
        hertz[i] = (float)(steps[i] * SPEECH_RATE);
    }
    train->turns = nearest_turn(sum);
}

/*
 * Equal harmonics at the spectral density of unit white noise. Their sum has a closed form. The
 * highest harmonic fades in, so that a pitch glide does not click.
 */
/* Both functions advance by one hop. The pitch glides between the two values. */
static WIDE_LOOPS void pulse_train_advance(PulseTrain *train, const Kernels *kernels, float from,
                                           float to)
{
    float hertz[HOP], half[HOP], top[HOP], fade[HOP];
    float half_sin[HOP], half_cos[HOP], top_sin[HOP], top_cos[HOP];
    advance_phase(train, hertz, half, from, to);
    for (int i = 0; i < HOP; i++) {
        const float harmonics = TOP_HARMONIC_HZ / hertz[i], whole = (float)(int)harmonics;
        top[i] = 2 * whole * half[i];
        fade[i] = harmonics - whole;
    }
    kernels->sincos(half_sin, half_cos, half, HOP);
    kernels->sincos(top_sin, top_cos, top, HOP);
    drop_first_hop(train->samples);
    drop_first_hop(train->sines);
    drop_first_hop(train->cosines);
    for (int i = 0; i < HOP; i++) {
        const float lower = 0.5f * (top_sin[i] * half_cos[i] / half_sin[i] - top_cos[i] - 1);
        train->samples[HOP + i] = (lower + fade[i] * top_cos[i]) * sqrtf(hertz[i] / 4000);
        train->sines[HOP + i] = 2 * half_sin[i] * half_cos[i];
        train->cosines[HOP + i] = 1 - 2 * half_sin[i] * half_sin[i];
    }
}

/* MurmurHash3's finaliser. */
static uint32_t scramble(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13) * 0xC2B2AE35u;
    return x ^ x >> 16;
}

/* The Box-Muller transform, applied to the two halves of each position's hash. */
static WIDE_LOOPS void gaussian_noise_advance(GaussianNoise *noise, const Kernels *kernels)
{
    float chance[HOP], angle[HOP], sines[HOP], cosines[HOP];
    for (int i = 0; i < HOP; i++) {
        const uint32_t bits = scramble(NOISE_SEED + noise->position + i);
        chance[i] = ((float)(int)(bits >> 16) + 0.5f) / 65536;
        angle[i] = (float)(int)(bits & 0xFFFF) * (float)(2 * M_PI / 65536);
    }
    noise->position += HOP;
    kernels->log(chance, HOP);
    kernels->sincos(sines, cosines, angle, HOP);
    drop_first_hop(noise->lower);
    drop_first_hop(noise->upper);
    for (int i = 0; i < HOP; i++) {
        const float radius = sqrtf(-2 * chance[i]);
        noise->lower[HOP + i] = radius * cosines[i];
        noise->upper[HOP + i] = radius * sines[i];
    }
}

#define PHASE_LIMIT 8.0f
#define ENVELOPE_LIMIT 2.0f

enum { ENVELOPE_AT = HOP_GAINS + PHASE_POINTS };

enum { RUN = 4 }; /* bins that are interpolated at once */

/* Where each bin falls among a filter's control points. */
typedef struct {
    int points;
    int first_bin[PULSE_POINTS]; /* at or after each point */
    float fraction[PADDED_BINS];
} Interpolation;

/* A hop whose controls are clamped and hold log gains. */
typedef struct {
    Hop hop;
    float phase[PADDED_BINS]; /* of the pulses' filter */
} HeldHop;

/* The reference decoder's stored noise, with the FFT of each hop cached. */
typedef struct {
    const float *samples;
    int hop;
    bool transformed[NOISE_HOPS];
    Spectrum spectra[NOISE_HOPS];
} NoiseLoop;

struct Synthesiser {
    const Kernels *kernels;
    Fourier *fft;
    NoiseLoop *loop; /* NULL for the natural sound */
    Treble *treble;  /* NULL unless in full band */
    int factor;      /* the output rate over SPEECH_RATE */
    Interpolation pulse_points, noise_points;
    float window[2 * HOP];
    const PhaseMap *phases;

    bool started;
    int to_skip; /* the first window begins before the stream does */
    HeldHop waiting;
    PulseTrain pulses;
    GaussianNoise noise;
    float overlap[FULL_FFT_SIZE];
};

/* The points are evenly spaced in ln(1 + f / 900). */
static void interpolation_init(Interpolation *map, int points)
{
    const double top = log1p(0.5 * SPEECH_RATE / 900);
    *map = (Interpolation){.points = points};
    for (int bin = 0; bin < FFT_BINS; bin++) {
        const double place = log1p((double)bin * SPEECH_RATE / FFT_SIZE / 900) / top * (points - 1);
        const int below = place < points - 1 ? (int)place : points - 2;
        map->fraction[bin] = (float)(place - below);
        for (int point = below + 1; point < points; point++)
            map->first_bin[point] = bin + 1;
    }
}

/* A run may overshoot its segment, which the next segment then corrects. */
static void interpolate(const Interpolation *map, float *restrict bins, const float *points)
{
    typedef float Run __attribute__((vector_size(RUN * sizeof(float))));
    for (int point = 0; point < map->points - 1; point++) {
        const float from = points[point], rise = points[point + 1] - from;
        for (int bin = map->first_bin[point]; bin < map->first_bin[point + 1]; bin += RUN) {
            Run run;
            memcpy(&run, map->fraction + bin, sizeof run);
            run = from + run * rise;
            memcpy(bins + bin, &run, sizeof run);
        }
    }
    memset(bins + FFT_BINS, 0, (PADDED_BINS - FFT_BINS) * sizeof *bins);
}

static void set_phase_term(PhaseMap *map, int term, const float *bins)
{
    for (int bin = 0; bin < FFT_BINS; bin++)
        map->matrix[packed_f32_index(bin, term, map->terms)] = bins[bin];
}

/* Minimum phase: a control point's phase response is the FFT of the causal half of its cepstrum. */
static void minimum_phase_init(PhaseMap *map, Fourier *fft)
{
    Interpolation places;
    interpolation_init(&places, PULSE_POINTS);
    float fold[FFT_SIZE / 2];
    for (int i = 0; i < FFT_SIZE / 2; i++)
        fold[i] = 2.0f / FFT_SIZE;
    for (int point = 0; point < PULSE_POINTS; point++) {
        float points[PULSE_POINTS] = {0}, cepstrum[FFT_SIZE];
        Spectrum spectrum = {0};
        points[point] = 1;
        interpolate(&places, spectrum.real, points);
        fft_inverse(fft, cepstrum, &spectrum);
        fft_forward(fft, &spectrum, cepstrum, fold, FFT_SIZE / 2);
        set_phase_term(map, point, spectrum.imaginary);
    }
}

/* One unit of a phase point is two radians. */
static void added_phase_init(PhaseMap *map)
{
    Interpolation places;
    interpolation_init(&places, PHASE_POINTS);
    for (int point = 0; point < PHASE_POINTS; point++) {
        float points[PHASE_POINTS] = {0}, bins[PADDED_BINS];
        points[point] = 2;
        interpolate(&places, bins, points);
        set_phase_term(map, PULSE_POINTS + point, bins);
    }
}

bool phase_map_init(PhaseMap *map, const Kernels *kernels, bool natural)
{
    Fourier *fft = fourier_create(kernels);
    if (!fft)
        return false;
    map->terms = natural ? MOST_PHASE_TERMS : PULSE_POINTS;
    minimum_phase_init(map, fft);
    if (natural)
        added_phase_init(map);
    fourier_destroy(fft);
    return true;
}

static Synthesiser *create(const Kernels *kernels, const PhaseMap *phases, int factor)
{
    Synthesiser *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->fft = fourier_create(kernels);
    if (!s->fft) {
        free(s);
        return NULL;
    }
    s->kernels = kernels;
    s->phases = phases;
    s->factor = factor;
    s->to_skip = factor * HOP / 2;
    interpolation_init(&s->pulse_points, PULSE_POINTS);
    interpolation_init(&s->noise_points, NOISE_POINTS);
    hann_window(s->window, 2 * HOP, 1);
    return s;
}

Synthesiser *reference_synthesiser_create(const Kernels *kernels, const PhaseMap *phases,
                                          const float *noise)
{
    Synthesiser *s = create(kernels, phases, 1);
    if (!s || !(s->loop = calloc(1, sizeof *s->loop))) {
        synthesiser_destroy(s);
        return NULL;
    }
    s->loop->samples = noise;
    return s;
}

Synthesiser *natural_synthesiser_create(const Kernels *kernels, const PhaseMap *phases,
                                        bool full_band)
{
    Synthesiser *s = create(kernels, phases, full_band ? FULL_BAND_FACTOR : 1);
    if (!s || (full_band && !(s->treble = treble_create(kernels)))) {
        synthesiser_destroy(s);
        return NULL;
    }
    return s;
}

void synthesiser_destroy(Synthesiser *synthesiser)
{
    if (!synthesiser)
        return;
    treble_destroy(synthesiser->treble);
    free(synthesiser->loop);
    fourier_destroy(synthesiser->fft);
    free(synthesiser);
}

static void filter_pulses(Synthesiser *s, Spectrum *out, const float *controls, const float *phase)
{
    float gain[PADDED_BINS], sines[PADDED_BINS], cosines[PADDED_BINS];
    interpolate(&s->pulse_points, gain, controls);
    s->kernels->exp(gain, PADDED_BINS);
    s->kernels->sincos(sines, cosines, phase, PADDED_BINS);
    fft_forward(s->fft, out, s->pulses.samples, s->window, 2 * HOP);
    for (int i = 0; i < PADDED_BINS; i++) {
        const float real = gain[i] * out->real[i], imaginary = gain[i] * out->imaginary[i];
        out->real[i] = real * cosines[i] - imaginary * sines[i];
        out->imaginary[i] = real * sines[i] + imaginary * cosines[i];
    }
}

static const Spectrum *looped_noise(Synthesiser *s)
{
    NoiseLoop *loop = s->loop;
    Spectrum *spectrum = &loop->spectra[loop->hop];
    if (loop->transformed[loop->hop])
        return spectrum;
    float samples[2 * HOP];
    for (int i = 0; i < 2; i++)
        memcpy(samples + i * HOP, loop->samples + (loop->hop + i) % NOISE_HOPS * HOP,
               HOP * sizeof *samples);
    fft_forward(s->fft, spectrum, samples, s->window, 2 * HOP);
    loop->transformed[loop->hop] = true;
    return spectrum;
}

/* The log of the envelope is a line through the points, plus a sinusoid at the pitch. */
static const Spectrum *enveloped_noise(Synthesiser *s, Spectrum *out, const float *points)
{
    enum { SPAN = 2 * HOP / (ENVELOPE_POINTS - 1) };
    const float cosine = points[ENVELOPE_POINTS], sine = points[ENVELOPE_POINTS + 1];
    float samples[2 * HOP];
    for (int point = 0; point < ENVELOPE_POINTS - 1; point++)
        for (int i = 0; i < SPAN; i++)
            samples[point * SPAN + i] =
                points[point] + (points[point + 1] - points[point]) * ((float)i / SPAN);
    for (int i = 0; i < 2 * HOP; i++)
        samples[i] += cosine * s->pulses.cosines[i] + sine * s->pulses.sines[i];
    s->kernels->exp(samples, 2 * HOP);
    for (int i = 0; i < 2 * HOP; i++)
        samples[i] *= s->noise.lower[i];
    fft_forward(s->fft, out, samples, s->window, 2 * HOP);
    return out;
}

static void add_filtered_noise(Synthesiser *s, Spectrum *restrict sum, const float *controls)
{
    float gain[PADDED_BINS];
    interpolate(&s->noise_points, gain, controls + PULSE_POINTS);
    s->kernels->exp(gain, PADDED_BINS);
    Spectrum room;
    const Spectrum *noise =
        s->loop ? looped_noise(s) : enveloped_noise(s, &room, controls + ENVELOPE_AT);
    for (int i = 0; i < PADDED_BINS; i++) {
        sum->real[i] += gain[i] * noise->real[i];
        sum->imaginary[i] += gain[i] * noise->imaginary[i];
    }
}

static void overlap_hop(Synthesiser *s, const Hop *hop, const float *phase)
{
    Spectrum spectrum, noise;
    float samples[FULL_FFT_SIZE];
    filter_pulses(s, &spectrum, hop->controls, phase);
    add_filtered_noise(s, &spectrum, hop->controls);
    if (s->treble && has_treble(hop->bandwidth))
        fft_forward(s->fft, &noise, s->noise.upper, s->window, 2 * HOP);
    if (s->treble)
        treble_render(s->treble, samples, &spectrum, &noise, hop->treble, hop->bandwidth);
    else
        fft_inverse(s->fft, samples, &spectrum);
    const float scale = hop->amplitude / FFT_SIZE;
    for (int i = 0; i < s->factor * FFT_SIZE; i++)
        s->overlap[i] += scale * samples[i];
}

static void advance_sources(Synthesiser *s, float from_pitch, float to_pitch)
{
    pulse_train_advance(&s->pulses, s->kernels, from_pitch, to_pitch);
    if (!s->loop)
        gaussian_noise_advance(&s->noise, s->kernels);
}

/* A soft clipper. Gaussian noise has no bound, so loud sound would pass full scale. */
static void soften_peaks(float *samples, int count)
{
    const float knee = 0.875f, room = 1 - knee;
    for (int i = 0; i < count; i++) {
        const float over = fabsf(samples[i]) - knee;
        const float softened = copysignf(knee + room * over / (room + fabsf(over)), samples[i]);
        samples[i] = over > 0 ? softened : samples[i];
    }
}

/* Renders the waiting hop, now that the pitch after it is known. Returns the samples finished. */
static int render_waiting_hop(Synthesiser *s, float *out, float next_pitch)
{
    advance_sources(s, s->waiting.hop.pitch, next_pitch);
    if (s->waiting.hop.amplitude > 0)
        overlap_hop(s, &s->waiting.hop, s->waiting.phase);
    if (s->loop)
        s->loop->hop = (s->loop->hop + 1) % NOISE_HOPS;

    const int step = s->factor * HOP, kept = s->factor * FFT_SIZE - step;
    const int finished = step - s->to_skip;
    memcpy(out, s->overlap + s->to_skip, finished * sizeof *out);
    if (!s->loop)
        soften_peaks(out, finished);
    memmove(s->overlap, s->overlap + step, kept * sizeof *out);
    memset(s->overlap + kept, 0, step * sizeof *out);
    s->to_skip = 0;
    return finished;
}

/* Clamping bounds the output whatever the network gives, NaN included. */
static float limit(float x, float least, float most)
{
    return x > most ? most : x > least ? x : least;
}

static void to_log_gains(float *controls, int count)
{
    for (int i = 0; i < count; i++)
        controls[i] = limit(2 * controls[i] - 3, -14, 4);
}

static void limit_controls(Hop *hop)
{
    to_log_gains(hop->controls, HOP_GAINS);
    to_log_gains(hop->treble, TREBLE_POINTS);
    for (int i = HOP_GAINS; i < ENVELOPE_AT; i++)
        hop->controls[i] = limit(hop->controls[i], -PHASE_LIMIT, PHASE_LIMIT);
    for (int i = ENVELOPE_AT; i < NATURAL_CONTROLS; i++)
        hop->controls[i] = limit(hop->controls[i], -ENVELOPE_LIMIT, ENVELOPE_LIMIT);
}

/* One matrix product serves all the hops, so the matrix is read only once. */
static void find_phases(const Synthesiser *s, HeldHop hops[FRAME_HOPS])
{
    float terms[FRAME_HOPS * MOST_PHASE_TERMS];
    for (int i = 0; i < FRAME_HOPS; i++) {
        float *own = terms + i * s->phases->terms;
        memcpy(own, hops[i].hop.controls, PULSE_POINTS * sizeof *own);
        memcpy(own + PULSE_POINTS, hops[i].hop.controls + HOP_GAINS,
               (s->phases->terms - PULSE_POINTS) * sizeof *own);
    }
    s->kernels->matmul_f32(
        hops->phase, terms, s->phases->matrix,
        (ProductShape){FRAME_HOPS, PADDED_BINS, s->phases->terms, sizeof *hops / sizeof(float)});
}

WIDE_LOOPS int synthesise_frame(Synthesiser *s, float *out, const Hop hops[FRAME_HOPS])
{
    HeldHop held[FRAME_HOPS];
    for (int i = 0; i < FRAME_HOPS; i++) {
        held[i].hop = hops[i];
        limit_controls(&held[i].hop);
    }
    find_phases(s, held);
    int count = 0;
    for (int i = 0; i < FRAME_HOPS; i++) {
        if (s->started)
            count += render_waiting_hop(s, out + count, hops[i].pitch);
        else
            advance_sources(s, hops[i].pitch, hops[i].pitch);
        s->started = true;
        s->waiting = held[i];
    }
    return count;
}

int synthesise_tail(Synthesiser *s, float *out)
{
    if (!s->started)
        return 0;
    const int count = render_waiting_hop(s, out, s->waiting.hop.pitch);
    memcpy(out + count, s->overlap, s->factor * (SYNTHESIS_DELAY - HOP) * sizeof *out);
    s->started = false;
    return s->factor * SYNTHESIS_DELAY;
}
