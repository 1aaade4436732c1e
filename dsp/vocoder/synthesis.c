/*
 * Each hop cuts 2 * HOP samples from both sources with a Hann window, filters them in the
 * frequency domain and overlap-adds the result. The pulses' filter has minimum phase, which is a
 * linear map of its log gains; the noise's has zero phase.
 */
#include "dsp/vocoder/synthesis.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/signal/fft.h"

#define TOP_HARMONIC_HZ 7900.0f

/* Where each bin falls among a filter's control points. */
typedef struct {
    int below[FFT_BINS];
    float fraction[FFT_BINS];
} Interpolation;

typedef struct {
    float log_gains[HOP_CONTROLS];
    float pitch, amplitude;
} HopControl;

struct Synthesiser {
    const Kernels *kernels;
    const float *noise;
    Fft *fft;
    Interpolation pulse_points, noise_points;
    float window[2 * HOP];
    float minimum_phase[PADDED_BINS * PULSE_POINTS]; /* a packed matrix */

    bool started;
    int noise_hop;
    int to_skip;  /* the first window begins before the stream does */
    double turns; /* the pulse train's phase */
    HopControl waiting;
    float pulses[2 * HOP];
    float overlap[FFT_SIZE];
    /* The noise is a loop, so each hop of it is transformed once. */
    bool transformed[NOISE_HOPS];
    Spectrum noise_spectra[NOISE_HOPS];
};

/* The points are evenly spaced in ln(1 + f / 900). */
static void interpolation_init(Interpolation *map, int points)
{
    const double top = log1p(0.5 * SPEECH_RATE / 900);
    for (int bin = 0; bin < FFT_BINS; bin++) {
        const double place = log1p((double)bin * SPEECH_RATE / FFT_SIZE / 900) / top * (points - 1);
        map->below[bin] = place < points - 1 ? (int)place : points - 2;
        map->fraction[bin] = (float)(place - map->below[bin]);
    }
}

static void interpolate(const Interpolation *map, float *bins, const float *points)
{
    for (int bin = 0; bin < FFT_BINS; bin++) {
        const float *pair = points + map->below[bin];
        bins[bin] = pair[0] + map->fraction[bin] * (pair[1] - pair[0]);
    }
    memset(bins + FFT_BINS, 0, (PADDED_BINS - FFT_BINS) * sizeof *bins);
}

/* A point's phase response is the transform of the causal half of its cepstrum. */
static void minimum_phase_init(Synthesiser *s)
{
    float fold[FFT_SIZE / 2];
    for (int i = 0; i < FFT_SIZE / 2; i++)
        fold[i] = 2.0f / FFT_SIZE;
    for (int point = 0; point < PULSE_POINTS; point++) {
        float points[PULSE_POINTS] = {0}, cepstrum[FFT_SIZE];
        Spectrum spectrum = {0};
        points[point] = 1;
        interpolate(&s->pulse_points, spectrum.real, points);
        fft_inverse(s->fft, cepstrum, &spectrum);
        fft_forward(s->fft, &spectrum, cepstrum, fold, FFT_SIZE / 2);
        for (int bin = 0; bin < FFT_BINS; bin++)
            s->minimum_phase[packed_f32_index(bin, point, PULSE_POINTS)] = spectrum.imaginary[bin];
    }
}

Synthesiser *synthesiser_create(const Kernels *kernels, const float *noise)
{
    Synthesiser *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->fft = fft_create();
    if (!s->fft) {
        free(s);
        return NULL;
    }
    s->kernels = kernels;
    s->noise = noise;
    s->to_skip = HOP / 2;
    interpolation_init(&s->pulse_points, PULSE_POINTS);
    interpolation_init(&s->noise_points, NOISE_POINTS);
    hann_window(s->window, 2 * HOP, 1);
    minimum_phase_init(s);
    return s;
}

void synthesiser_destroy(Synthesiser *synthesiser)
{
    if (synthesiser)
        free(synthesiser->fft);
    free(synthesiser);
}

/* Glides from one hop's pitch to the next's, giving each sample's frequency and half its phase. */
static void advance_phase(Synthesiser *s, float *hertz, float *half_phase, float from, float to)
{
    const double ratio = exp2(((double)to - from) / HOP);
    double step = exp2((double)from) / SPEECH_RATE, turns = s->turns;
    for (int i = 0; i < HOP; i++) {
        turns += step;
        if (turns > 0.5)
            turns -= 1;
        const float half = (float)(M_PI * turns);
        half_phase[i] = fabsf(half) < 5e-6f ? 5e-6f : half;
        hertz[i] = (float)(step * SPEECH_RATE);
        step *= ratio;
    }
    s->turns = turns;
}

/*
 * Appends a hop of equal harmonics at the spectral density of unit white noise. Their sum has a
 * closed form, and the highest fades in so that a glide does not click.
 */
static void extend_pulses(Synthesiser *s, float from, float to)
{
    float hertz[HOP], half[HOP], top[HOP], fade[HOP];
    float half_sin[HOP], half_cos[HOP], top_sin[HOP], top_cos[HOP];
    advance_phase(s, hertz, half, from, to);
    for (int i = 0; i < HOP; i++) {
        const float harmonics = TOP_HARMONIC_HZ / hertz[i], whole = (float)(int)harmonics;
        top[i] = 2 * whole * half[i];
        fade[i] = harmonics - whole;
    }
    s->kernels->sincos(half_sin, half_cos, half, HOP);
    s->kernels->sincos(top_sin, top_cos, top, HOP);
    memcpy(s->pulses, s->pulses + HOP, HOP * sizeof *s->pulses);
    for (int i = 0; i < HOP; i++) {
        const float lower = 0.5f * (top_sin[i] * half_cos[i] / half_sin[i] - top_cos[i] - 1);
        s->pulses[HOP + i] = (lower + fade[i] * top_cos[i]) * sqrtf(hertz[i] / 4000);
    }
}

static void filter_pulses(Synthesiser *s, Spectrum *out, const float *log_gains)
{
    float gain[PADDED_BINS], phase[PADDED_BINS], sines[PADDED_BINS], cosines[PADDED_BINS];
    interpolate(&s->pulse_points, gain, log_gains);
    s->kernels->exp(gain, PADDED_BINS);
    s->kernels->matmul_f32(phase, log_gains, s->minimum_phase,
                           (ProductShape){1, PADDED_BINS, PULSE_POINTS, PADDED_BINS});
    s->kernels->sincos(sines, cosines, phase, PADDED_BINS);
    fft_forward(s->fft, out, s->pulses, s->window, 2 * HOP);
    for (int i = 0; i < PADDED_BINS; i++) {
        const float real = gain[i] * out->real[i], imaginary = gain[i] * out->imaginary[i];
        out->real[i] = real * cosines[i] - imaginary * sines[i];
        out->imaginary[i] = real * sines[i] + imaginary * cosines[i];
    }
}

static const Spectrum *noise_spectrum(Synthesiser *s)
{
    Spectrum *spectrum = &s->noise_spectra[s->noise_hop];
    if (s->transformed[s->noise_hop])
        return spectrum;
    float samples[2 * HOP];
    for (int i = 0; i < 2; i++)
        memcpy(samples + i * HOP, s->noise + (s->noise_hop + i) % NOISE_HOPS * HOP,
               HOP * sizeof *samples);
    fft_forward(s->fft, spectrum, samples, s->window, 2 * HOP);
    s->transformed[s->noise_hop] = true;
    return spectrum;
}

static void add_filtered_noise(Synthesiser *s, Spectrum *restrict sum, const float *log_gains)
{
    float gain[PADDED_BINS];
    interpolate(&s->noise_points, gain, log_gains);
    s->kernels->exp(gain, PADDED_BINS);
    const Spectrum *noise = noise_spectrum(s);
    for (int i = 0; i < PADDED_BINS; i++) {
        sum->real[i] += gain[i] * noise->real[i];
        sum->imaginary[i] += gain[i] * noise->imaginary[i];
    }
}

/* Renders the waiting hop, now that the pitch after it is known. Returns the samples finished. */
static int render_waiting_hop(Synthesiser *s, float *out, float next_pitch)
{
    const HopControl *hop = &s->waiting;
    extend_pulses(s, hop->pitch, next_pitch);
    if (hop->amplitude > 0) {
        Spectrum spectrum;
        float samples[FFT_SIZE];
        filter_pulses(s, &spectrum, hop->log_gains);
        add_filtered_noise(s, &spectrum, hop->log_gains + PULSE_POINTS);
        fft_inverse(s->fft, samples, &spectrum);
        const float scale = hop->amplitude / FFT_SIZE;
        for (int i = 0; i < FFT_SIZE; i++)
            s->overlap[i] += scale * samples[i];
    }
    s->noise_hop = (s->noise_hop + 1) % NOISE_HOPS;

    const int finished = HOP - s->to_skip;
    memcpy(out, s->overlap + s->to_skip, finished * sizeof *out);
    memmove(s->overlap, s->overlap + HOP, (FFT_SIZE - HOP) * sizeof *out);
    memset(s->overlap + FFT_SIZE - HOP, 0, HOP * sizeof *out);
    s->to_skip = 0;
    return finished;
}

/* The limits bound the output whatever the decoder gives, a NaN included. */
static float log_gain(float control)
{
    const float gain = 2 * control - 3;
    return gain > 4 ? 4 : gain > -14 ? gain : -14;
}

int synthesise_frame(Synthesiser *s, float *out, const float *controls,
                     const float pitch[FRAME_HOPS], float amplitude)
{
    int count = 0;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        if (s->started)
            count += render_waiting_hop(s, out + count, pitch[hop]);
        else
            extend_pulses(s, pitch[0], pitch[0]);
        s->started = true;
        for (int i = 0; i < HOP_CONTROLS; i++)
            s->waiting.log_gains[i] = log_gain(controls[hop * HOP_CONTROLS + i]);
        s->waiting.pitch = pitch[hop];
        s->waiting.amplitude = amplitude;
    }
    return count;
}

int synthesise_tail(Synthesiser *s, float *out)
{
    if (!s->started)
        return 0;
    render_waiting_hop(s, out, s->waiting.pitch);
    memcpy(out + HOP, s->overlap, (SYNTHESIS_DELAY - HOP) * sizeof *out);
    s->started = false;
    return SYNTHESIS_DELAY;
}
