/*
 * Normalised cross-correlation of the band below 1300 Hz at half the sample rate, then a Viterbi
 * search over the lags. The path is traced back at each frame's end, so nothing waits for the next.
 */
#include "dsp/pitch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/biquad.h"

enum {
    MIN_LAG = 16,
    MAX_LAG = 140,
    LAGS = MAX_LAG - MIN_LAG + 1,
    LAG_STRIDE = PADDED(LAGS),
    WINDOW = 200,
    PADDED_WINDOW = PADDED(WINDOW),
    LOW_SPAN = ANALYSIS_SPAN / 2,
    FILTERS = 3,
};

#define UNREACHABLE (-1e9f)

struct PitchTracker {
    const Kernels *kernels;
    Biquad filters[FILTERS];
    int started;
    float peak_energy;
    float low[LOW_SPAN + PADDED_WINDOW - WINDOW];
    float window[PADDED_WINDOW];
    float preference[LAGS];       /* short lags win ties with their multiples */
    float jump[LAGS][LAG_STRIDE]; /* minus the cost of moving between two lags */
    float correlation[FRAME_HOPS][LAGS];
    float energy[FRAME_HOPS];
    float score[FRAME_HOPS + 1][LAG_STRIDE]; /* row 0 is the previous frame's last */
};

PitchTracker *pitch_tracker_create(const Kernels *kernels)
{
    PitchTracker *t = calloc(1, sizeof *t);
    if (!t)
        return NULL;
    t->kernels = kernels;
    t->filters[0] = biquad_highpass(60.0 / SPEECH_RATE, BIQUAD_BUTTERWORTH_Q);
    t->filters[1] = biquad_lowpass(1300.0 / SPEECH_RATE, 0.5411961001461970);
    t->filters[2] = biquad_lowpass(1300.0 / SPEECH_RATE, 1.3065629648763766);
    for (int i = 0; i < WINDOW; i++)
        t->window[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * (i + 0.5) / WINDOW));

    float octave[LAGS];
    for (int i = 0; i < LAGS; i++) {
        octave[i] = log2f((float)(i + MIN_LAG) / MIN_LAG);
        t->preference[i] = 1 - 0.09f * octave[i];
    }
    for (int from = 0; from < LAGS; from++) {
        for (int to = 0; to < LAG_STRIDE; to++) {
            const float d = to < LAGS ? fabsf(octave[from] - octave[to]) : -UNREACHABLE;
            const float glide = 2.5f * d, leap = 0.9f + 0.3f * d;
            t->jump[from][to] = glide < leap ? -glide : -leap;
        }
    }
    return t;
}

/* Filters the samples that are new in `span` and keeps every other one. */
static void take_low_band(PitchTracker *t, const float *span)
{
    const int fresh = t->started ? FRAME : ANALYSIS_SPAN;
    const int kept = LOW_SPAN - fresh / 2;
    float band[ANALYSIS_SPAN];
    memcpy(band, span + ANALYSIS_SPAN - fresh, fresh * sizeof *band);
    for (int i = 0; i < FILTERS; i++)
        biquad_run(&t->filters[i], band, band, fresh);
    memmove(t->low, t->low + fresh / 2, kept * sizeof *t->low);
    for (int i = 0; i < fresh / 2; i++)
        t->low[kept + i] = band[2 * i];
    t->started = 1;
}

/* Compares two windows that lie half a lag either side of the hop's centre. */
static void correlate(PitchTracker *t, int hop)
{
    const float *start = t->low + (ANALYSIS_MARGIN + HOP * hop + HOP / 2 - WINDOW) / 2;
    float energies[MAX_LAG + 1];
    float *energy = energies + MAX_LAG / 2;
    for (int i = -MAX_LAG / 2; i <= MAX_LAG / 2; i++)
        energy[i] = t->kernels->weighted_dot(t->window, start + i, start + i, PADDED_WINDOW);
    for (int lag = MIN_LAG; lag <= MAX_LAG; lag++) {
        const int a = -(lag / 2), b = a + lag;
        const float product =
            t->kernels->weighted_dot(t->window, start + a, start + b, PADDED_WINDOW);
        t->correlation[hop][lag - MIN_LAG] = 2 * product / (energy[a] + energy[b] + 1e-14f);
    }
    t->energy[hop] = energy[-17] + energy[18] + 1e-14f;
}

static int best_index(const float *values, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        if (values[i] > values[best])
            best = i;
    return best;
}

/* One Viterbi step. Quiet hops count for less, so the track coasts through them. */
static void extend_paths(PitchTracker *t, int hop)
{
    t->peak_energy = fmaxf(0.98f * t->peak_energy, t->energy[hop]);
    const float trust = fminf(1, 1.5f * sqrtf(sqrtf(t->energy[hop] / t->peak_energy)));
    float *score = t->score[hop + 1];
    t->kernels->max_plus(score, t->score[hop], t->jump[0], LAGS, LAG_STRIDE);
    const float top = score[best_index(score, LAGS)];
    for (int i = 0; i < LAGS; i++) {
        const float r = t->correlation[hop][i] > 0 ? t->correlation[hop][i] : 0;
        score[i] += trust * r * r * t->preference[i] - top;
    }
}

static int best_predecessor(const PitchTracker *t, int hop, int index)
{
    float total[LAGS];
    for (int i = 0; i < LAGS; i++)
        total[i] = t->score[hop][i] + t->jump[index][i];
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

void pitch_track(PitchTracker *t, const float *span, float pitch[FRAME_HOPS],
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
