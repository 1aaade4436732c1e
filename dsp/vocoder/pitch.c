/*
 * Normalised cross-correlation of the band below 1300 Hz at half the sample rate, then a Viterbi
 * search over the lags. The path is traced back at each frame's end, so nothing waits for the next.
 */
#include "dsp/vocoder/pitch.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/decimator.h"

enum {
    HALF_LAGS = PADDED(LAGS / 2 + 1),
    WINDOW = 200,
    LOW_HOP = HOP / 2,
    LOW_SPAN = ANALYSIS_SPAN / 2,
    /* The start of the first hop's window, at lag 0. */
    FIRST_WINDOW = (ANALYSIS_MARGIN + HOP / 2 - WINDOW) / 2,
    ENERGIES = PADDED((FRAME_HOPS - 1) * LOW_HOP + MAX_LAG + 2),
};

static_assert(FIRST_WINDOW - MAX_LAG / 2 + ENERGIES + WINDOW <= LOW_SPAN &&
                  MIN_LAG / 2 + HALF_LAGS <= FIRST_WINDOW,
              "the padded lags must stay within the span");

/* Transition costs: a change of pitch is a glide or a leap, whichever costs less. */
#define GLIDE_SLOPE 2.5f
#define LEAP_SLOPE 0.3f
#define LEAP_COST 0.9f

struct PitchTracker {
    const Kernels *kernels;
    Decimator decimator;
    int started;
    float peak_energy;
    float low[LOW_SPAN], reversed[LOW_SPAN];
    float window[WINDOW];
    double cosines[ENERGIES + WINDOW], sines[ENERGIES + WINDOW]; /* of the window's period */
    float octave[LAGS];
    float window_energy[ENERGIES];
    float correlation[FRAME_HOPS][LAGS];
    float energy[FRAME_HOPS];
    float score[FRAME_HOPS + 1][LAGS]; /* row 0 is the previous frame's last */
};

PitchTracker *pitch_tracker_create(const Kernels *kernels)
{
    PitchTracker *t = calloc(1, sizeof *t);
    if (!t)
        return NULL;
    t->kernels = kernels;
    t->decimator = decimator_of((const Biquad[]){
        biquad_highpass(60.0 / SPEECH_RATE, BIQUAD_BUTTERWORTH_Q),
        biquad_lowpass(1300.0 / SPEECH_RATE, 0.5411961001461970),
        biquad_lowpass(1300.0 / SPEECH_RATE, 1.3065629648763766),
    });
    for (int i = 0; i < WINDOW; i++)
        t->window[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * (i + 0.5) / WINDOW));
    for (int i = 0; i < ENERGIES + WINDOW; i++) {
        t->cosines[i] = i < WINDOW ? cos(2 * M_PI * i / WINDOW) : t->cosines[i - WINDOW];
        t->sines[i] = i < WINDOW ? sin(2 * M_PI * i / WINDOW) : t->sines[i - WINDOW];
    }
    for (int i = 0; i < LAGS; i++)
        t->octave[i] = log2f((float)(i + MIN_LAG) / MIN_LAG);
    return t;
}

/*
 * A Hann window is a constant less a cosine, so the energy under it at any place follows from three
 * running sums, as in a sliding DFT.
 */
static void measure_energies(PitchTracker *t, const float *samples)
{
    double level[ENERGIES + WINDOW + 1], x[ENERGIES + WINDOW + 1], y[ENERGIES + WINDOW + 1];
    level[0] = x[0] = y[0] = 0;
    for (int i = 0; i < ENERGIES + WINDOW; i++) {
        const double square = (double)samples[i] * samples[i];
        level[i + 1] = level[i] + square;
        x[i + 1] = x[i] + square * t->cosines[i];
        y[i + 1] = y[i] + square * t->sines[i];
    }
    /* The window starts half a sample before its first one. */
    const double cosine = cos(M_PI / WINDOW), sine = sin(M_PI / WINDOW);
    for (int i = 0; i < ENERGIES; i++) {
        const double wave = (x[i + WINDOW] - x[i]) * (t->cosines[i] * cosine + t->sines[i] * sine) +
                            (y[i + WINDOW] - y[i]) * (t->sines[i] * cosine - t->cosines[i] * sine);
        t->window_energy[i] = (float)(0.5 * fabs(level[i + WINDOW] - level[i] - wave));
    }
}

/* Filters and decimates the new samples of `span`, and computes every window's energy. */
static void take_low_band(PitchTracker *t, const float *span)
{
    const int fresh = t->started ? FRAME : ANALYSIS_SPAN;
    const int kept = LOW_SPAN - fresh / 2;
    memmove(t->low, t->low + fresh / 2, kept * sizeof *t->low);
    decimator_run(&t->decimator, t->low + kept, span + ANALYSIS_SPAN - fresh, fresh);
    t->started = 1;
    for (int i = 0; i < LOW_SPAN; i++)
        t->reversed[i] = t->low[LOW_SPAN - 1 - i];
    measure_energies(t, t->low + FIRST_WINDOW - MAX_LAG / 2);
}

/* Compares two windows that lie half a lag either side of the hop's centre. */
static void correlate(PitchTracker *t, int hop)
{
    const int start = FIRST_WINDOW + LOW_HOP * hop;
    const float *early = t->reversed + (LOW_SPAN - 1 - start) + MIN_LAG / 2;
    float even[HALF_LAGS], odd[HALF_LAGS], both[2 * HALF_LAGS];
    t->kernels->correlate(even, odd, t->window, WINDOW, early, t->low + start + MIN_LAG / 2,
                          HALF_LAGS);
    const float *energy = t->window_energy + LOW_HOP * hop + MAX_LAG / 2;
    for (int i = 0, half = MIN_LAG / 2; i <= LAGS / 2; i++, half++) {
        both[2 * i] = 2 * even[i] / (energy[-half] + energy[half] + 1e-14f);
        both[2 * i + 1] = 2 * odd[i] / (energy[-half] + energy[half + 1] + 1e-14f);
    }
    memcpy(t->correlation[hop], both, sizeof t->correlation[hop]);
    t->energy[hop] = energy[-17] + energy[18] + 1e-14f;
}

WIDE_LOOPS void pitch_correlate(PitchTracker *t, const float *span,
                                float correlation[FRAME_HOPS][LAGS])
{
    take_low_band(t, span);
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        correlate(t, hop);
    memcpy(correlation, t->correlation, sizeof t->correlation);
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

/* Four independent running maxima hide the latency of the comparison. */
static float largest(const float *values, int count)
{
    float tops[4] = {values[0], values[0], values[0], values[0]};
    int i = count % 4;
    for (int lane = 0; lane < i; lane++)
        tops[0] = larger(values[lane], tops[0]);
    for (; i < count; i += 4)
        for (int lane = 0; lane < 4; lane++)
            tops[lane] = larger(values[i + lane], tops[lane]);
    return larger(larger(tops[0], tops[1]), larger(tops[2], tops[3]));
}

static int best_index(const float *values, int count)
{
    const float top = largest(values, count);
    int best = 0;
    while (values[best] < top)
        best++;
    return best;
}

/*
 * Gives each lag the best score that a move reaches. Both kinds of move cost in proportion to the
 * distance, so a sweep from each side finds the best of each, without trying every pair.
 */
static void sweep(const PitchTracker *t, float *restrict reached, const float *from)
{
    float glide[2][LAGS], leap[2][LAGS]; /* upwards, and downwards */
    for (int i = 0; i < LAGS; i++) {
        glide[0][i] = from[i] + GLIDE_SLOPE * t->octave[i];
        glide[1][i] = from[i] - GLIDE_SLOPE * t->octave[i];
        leap[0][i] = from[i] + LEAP_SLOPE * t->octave[i];
        leap[1][i] = from[i] - LEAP_SLOPE * t->octave[i];
    }
    float best[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    for (int up = 0, down = LAGS - 1; up < LAGS; up++, down--) {
        glide[0][up] = best[0] = larger(best[0], glide[0][up]);
        glide[1][down] = best[1] = larger(best[1], glide[1][down]);
        leap[0][up] = best[2] = larger(best[2], leap[0][up]);
        leap[1][down] = best[3] = larger(best[3], leap[1][down]);
    }
    for (int i = 0; i < LAGS; i++) {
        const float steep = GLIDE_SLOPE * t->octave[i], flat = LEAP_SLOPE * t->octave[i];
        reached[i] = larger(larger(from[i], larger(glide[0][i] - steep, glide[1][i] + steep)),
                            larger(leap[0][i] - flat, leap[1][i] + flat) - LEAP_COST);
    }
}

/* One Viterbi step. Quiet hops are weighted less, so the track carries on through them. */
static void extend_paths(PitchTracker *t, int hop)
{
    t->peak_energy = fmaxf(0.98f * t->peak_energy, t->energy[hop]);
    const float trust = fminf(1, 1.5f * sqrtf(sqrtf(t->energy[hop] / t->peak_energy)));
    float *score = t->score[hop + 1];
    sweep(t, score, t->score[hop]);
    const float top = largest(score, LAGS);
    for (int i = 0; i < LAGS; i++) {
        /* Prefers short lags over their multiples, against octave errors. */
        const float r = larger(t->correlation[hop][i], 0), preference = 1 - 0.09f * t->octave[i];
        score[i] += trust * r * r * preference - top;
    }
}

static int best_predecessor(const PitchTracker *t, int hop, int index)
{
    float total[LAGS];
    for (int i = 0; i < LAGS; i++) {
        const float d = fabsf(t->octave[i] - t->octave[index]);
        total[i] = t->score[hop][i] + larger(-GLIDE_SLOPE * d, -LEAP_COST - LEAP_SLOPE * d);
    }
    return best_index(total, LAGS);
}

/* Climbs to a nearby peak of the correlation and returns its fractional lag. */
static float refine_lag(const float *r, int *index)
{
    int i = *index;
    if (r[i] <= 0.4f)
        return (float)(i + MIN_LAG);
    for (int step = 0; step < 2; step++) {
        const int from = i > 0 ? i - 1 : 0, to = i < LAGS - 1 ? i + 1 : i;
        i = from + best_index(r + from, to - from + 1);
    }
    *index = i;
    float offset = 0;
    if (i > 0 && i < LAGS - 1) {
        const float bend = 2 * r[i] - r[i - 1] - r[i + 1];
        if (bend > 1e-6f)
            offset = fmaxf(-0.5f, fminf(0.5f, 0.5f * (r[i + 1] - r[i - 1]) / bend));
    }
    return (float)(i + MIN_LAG) + offset;
}

WIDE_LOOPS void pitch_track(PitchTracker *t, const float *span, float pitch[FRAME_HOPS],
                            float weight[FRAME_HOPS])
{
    take_low_band(t, span);
    memcpy(t->score[0], t->score[FRAME_HOPS], sizeof t->score[0]);
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        correlate(t, hop);
        extend_paths(t, hop);
    }

    int index = best_index(t->score[FRAME_HOPS], LAGS);
    for (int hop = FRAME_HOPS - 1; hop >= 0; hop--) {
        int peak = index;
        pitch[hop] = log2f(0.5f * SPEECH_RATE / refine_lag(t->correlation[hop], &peak));
        const float r = fmaxf(t->correlation[hop][peak], 0);
        weight[hop] = r * r * r * sqrtf(sqrtf(t->energy[hop]));
        index = best_predecessor(t, hop, index);
    }
    const float top = weight[best_index(weight, FRAME_HOPS)] + 1e-12f;
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        weight[hop] = weight[hop] / top + 0.01f;
}
