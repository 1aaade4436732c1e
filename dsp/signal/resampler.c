/*
 * A polyphase filter: a sinc in a Kaiser window. Zeros outside the signal would turn a DC offset
 * into a click at each end, so the first and last samples are held instead.
 */
#include "dsp/signal/resampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/kernels.h"

/* The filter is that of SpeexDSP's quality 6. A change would alter how stored streams sound. */
#define KAISER_BETA 10.0
#define CUTOFF_DOWN 0.940 /* of the lower rate's Nyquist frequency */
#define CUTOFF_UP 0.945
enum { TAPS = 96, MOST_PHASES = 512 }; /* both per sample at the lower rate */
enum { PIECE = 512 };

struct Resampler {
    SampleHandler handler;
    void *context;
    int from, to; /* the rates, in lowest terms */
    int channels;
    int taps;   /* a multiple of 8; 0 at equal rates */
    int phases; /* if fewer than `to`, outputs are interpolated between two */
    int64_t taken, given;
    int held;         /* samples in each channel's history */
    int at, fraction; /* the next output's first tap is at `at` + `fraction` / `to` */
    float first[MAX_RESAMPLED_CHANNELS], last[MAX_RESAMPLED_CHANNELS];
    float *history[MAX_RESAMPLED_CHANNELS];
    float (*dot)(const float *a, const float *b, int count);
    float *filters; /* aligned in `memory`: [phases + 1][PADDED(taps)], then the histories */
    float memory[];
};

/* The modified Bessel function I0, of the square root of `square`. */
static double bessel_of_root(double square)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-8 * sum; k++) {
        term *= square * (0.25 / (k * k));
        sum += term;
    }
    return sum;
}

static void design_filters(Resampler *r)
{
    const double cutoff = r->from > r->to ? CUTOFF_DOWN * r->to / r->from : CUTOFF_UP,
                 peak = bessel_of_root(KAISER_BETA * KAISER_BETA), reach = r->taps / 2.0;
    /* The table is symmetric, so only half of it is computed. */
    for (int phase = 0; 2 * phase <= r->phases; phase++) {
        float *front = r->filters + phase * PADDED(r->taps),
              *back = r->filters + (r->phases - phase) * PADDED(r->taps) + r->taps - 1;
        for (int tap = 0; tap < r->taps; tap++) {
            const double x = tap + 1 - reach - (double)phase / r->phases, edge = x / reach;
            const double window = bessel_of_root(KAISER_BETA * KAISER_BETA * (1 - edge * edge));
            const double sinc = x == 0 ? cutoff : sin(M_PI * cutoff * x) / (M_PI * x);
            *front++ = *back-- = (float)(sinc * window / peak);
        }
    }
}

static int common_divisor(int a, int b)
{
    while (b) {
        const int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

Resampler *resampler_create(int from_rate, int to_rate, int channels, SampleHandler handler,
                            void *context)
{
    const int divisor = common_divisor(from_rate, to_rate), from = from_rate / divisor,
              to = to_rate / divisor, lower = from < to ? from : to;
    if (from <= 0 || to <= 0)
        return NULL;
    const int taps = from == to ? 0 : (int)((int64_t)TAPS * from / lower + 7) / 8 * 8,
              most = (int)((int64_t)MOST_PHASES * lower / from) + 1, phases = to < most ? to : most;
    const size_t table = (size_t)(phases + 1) * PADDED(taps), history = PADDED(taps) + PIECE;
    Resampler *r = calloc(1, sizeof *r + (LANES + table + channels * history) * sizeof(float));
    if (!r)
        return NULL;
    *r = (Resampler){.handler = handler,
                     .context = context,
                     .from = from,
                     .to = to,
                     .channels = channels,
                     .taps = taps,
                     .phases = phases,
                     .held = taps / 2 - 1};
    resampler_use_cpu(r, cpu_best_level());
    r->filters = r->memory + -(uintptr_t)r->memory / sizeof(float) % LANES;
    for (int channel = 0; channel < channels; channel++)
        r->history[channel] = r->filters + table + channel * history;
    if (taps)
        design_filters(r);
    return r;
}

void resampler_destroy(Resampler *resampler)
{
    free(resampler);
}

void resampler_use_cpu(Resampler *resampler, CpuLevel level)
{
    Kernels kernels;
    kernels_init(&kernels, level);
    resampler->dot = kernels.dot;
}

static inline float filter_sample(const Resampler *r, const float *samples)
{
    const int size = PADDED(r->taps);
    if (r->phases == r->to)
        return r->dot(samples, r->filters + r->fraction * size, size);
    const int64_t place = (int64_t)r->fraction * r->phases;
    const float *filter = r->filters + place / r->to * size;
    const float early = r->dot(samples, filter, size), late = r->dot(samples, filter + size, size);
    return early + (late - early) * (float)(place % r->to) / (float)r->to;
}

/* Returns how many outputs the history sufficed for. */
static int filter_history(Resampler *r, float *out, int most)
{
    const int step = r->from / r->to, rest = r->from % r->to;
    int count = 0;
    for (; count < most && r->at + r->taps <= r->held; count++) {
        for (int channel = 0; channel < r->channels; channel++)
            *out++ = filter_sample(r, r->history[channel] + r->at) + r->first[channel];
        const int carry = r->fraction + rest >= r->to;
        r->at += step + carry;
        r->fraction += rest - carry * r->to;
    }
    return count;
}

/* Filters up to PIECE samples, or as many copies of the last one if `samples` is NULL. */
static int filter_piece(Resampler *r, const float *samples, int count)
{
    /* Only a failed handler leaves more than the taps unfiltered. That input is dropped. */
    if (r->held - r->at > r->taps)
        r->at = r->held - r->taps;
    r->held -= r->at;
    for (int channel = 0; channel < r->channels; channel++) {
        float *history = r->history[channel];
        memmove(history, history + r->at, r->held * sizeof *history);
        for (int i = 0; i < count; i++)
            history[r->held + i] =
                (samples ? samples[i * r->channels + channel] : r->last[channel]) -
                r->first[channel];
    }
    r->held += count;
    r->at = 0;
    const int64_t due = resampled_length(r->taken, r->from, r->to);
    float out[PIECE * MAX_RESAMPLED_CHANNELS];
    int status = 0, made;
    while (status >= 0 && (made = filter_history(
                               r, out, due - r->given < PIECE ? (int)(due - r->given) : PIECE))) {
        r->given += made;
        status = r->handler(r->context, out, made);
    }
    return status < 0 ? status : 0;
}

int resampler_push(Resampler *r, const float *samples, size_t count)
{
    if (count == 0)
        return 0;
    if (!r->taps)
        return r->handler(r->context, samples, count);
    if (r->taken == 0)
        memcpy(r->first, samples, r->channels * sizeof *samples);
    memcpy(r->last, samples + (count - 1) * r->channels, r->channels * sizeof *samples);
    r->taken += (int64_t)count;
    int status = 0;
    for (size_t done = 0; done < count && status == 0; done += PIECE)
        status = filter_piece(r, samples + done * r->channels,
                              count - done < PIECE ? (int)(count - done) : PIECE);
    return status;
}

int resampler_finish(Resampler *r)
{
    int status = 0;
    while (status == 0 && r->given < resampled_length(r->taken, r->from, r->to))
        status = filter_piece(r, NULL, PIECE);
    return status;
}
