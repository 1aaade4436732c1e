#include "src/live/devices/echo.h"

#include <math.h>
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/audio_format.h"
#include "dsp/signal/fft.h"
#include "dsp/signal/ring.h"
#include "dsp/signal/window.h"

/*
 * Delay and drift compensation. The adaptive filter covers 250 ms and assumes one clock for both
 * devices. So the echo's bulk delay and clock drift are measured by GCC-PHAT, and the reference is
 * delayed and resampled to match.
 */

/* In seconds. If the echo's lag leaves [EARLIEST_PEAK, LATEST_PEAK], it is moved to CHOSEN_PEAK. */
#define EARLIEST_PEAK 0.0
#define LATEST_PEAK 0.15
#define CHOSEN_PEAK 0.04
#define SAME_PEAK 0.005
#define MOST_DELAY 1.0

#define LEAST_PEAK 0.08      /* normalised correlation */
#define LEAST_COHERENCE 0.25 /* between two successive cross-spectra */
#define MOST_DRIFT 1500e-6
#define LEAST_DRIFT 4e-6 /* the adaptive filter tracks a smaller drift itself */
#define DRIFT_GAIN 0.4
#define SAME_PHASE 0.002 /* in samples; a smaller change of phase reuses the taps */
#define LEAST_ENERGY 1e-4f

enum {
    WINDOW_AT_16_KHZ = 16384, /* windows overlap by half */
    LOWEST_BIN = 200,         /* a bin is about 1 Hz wide */
    HIGHEST_BIN = 4000,
    TAPS = 32,
};

typedef struct {
    int rate, size;
    Fft *fft;

    /* The resampler. */
    double drift;    /* microphone samples for each one played, less 1 */
    double position; /* of the next output, after the middle of `recent` */
    float recent[TAPS];

    int delay, filled; /* in samples */
    int last_peak;
    bool has_peak, has_previous;
    float *played, *heard; /* the window being filled; `played` has MOST_DELAY before it */
    float *window, *scratch;
    Bin *bins, *cross, *previous;
} EchoPath;

static int samples_in(const EchoPath *path, double seconds)
{
    return (int)(seconds * path->rate);
}

/* `path` starts as all zeros. Returns false when memory runs out. */
static bool echo_path_init(EchoPath *path, int rate)
{
    path->rate = rate;
    const int size = path->size = WINDOW_AT_16_KHZ * ((rate + 15999) / 16000), bins = size / 2 + 1;
    path->fft = fft_create(size);
    path->heard = calloc(4 * (size_t)size + samples_in(path, MOST_DELAY), sizeof(float));
    path->bins = calloc(3 * (size_t)bins, sizeof(Bin));
    if (!path->fft || !path->heard || !path->bins)
        return false;
    path->window = path->heard + size;
    path->scratch = path->window + size;
    path->played = path->scratch + size;
    path->cross = path->bins + bins;
    path->previous = path->cross + bins;
    path->filled = size / 2;
    hann_window(path->window, size, 1);
    return true;
}

/* A Hann-windowed sinc, for the point `fraction` of a sample past the middle. */
static void design_taps(float taps[TAPS], double fraction)
{
    for (int i = 0; i < TAPS; i++) {
        const float x = (float)(M_PI * (i + 1 - 0.5 * TAPS - fraction));
        taps[i] = (x == 0 ? 1 : sinf(x) / x) * (0.5f + 0.5f * cosf(2 * x / TAPS));
    }
}

/* Converts what was played to the microphone's clock, and queues it in `out`. */
static void echo_path_resample(EchoPath *path, Ring *out, const float *played, size_t count)
{
    const double step = fabs(path->drift) < LEAST_DRIFT ? 1 : 1 / (1 + path->drift);
    float taps[TAPS];
    double designed_for = path->position;
    design_taps(taps, designed_for);
    for (size_t i = 0; i < count; i++) {
        memmove(path->recent, path->recent + 1, (TAPS - 1) * sizeof *path->recent);
        path->recent[TAPS - 1] = played[i];
        for (; path->position < 1; path->position += step) {
            if (fabs(path->position - designed_for) > SAME_PHASE)
                design_taps(taps, designed_for = path->position);
            float sample = 0;
            for (int tap = 0; tap < TAPS; tap++)
                sample += taps[tap] * path->recent[tap];
            ring_write(out, &sample, 1);
        }
        path->position--;
    }
}

/* Returns false if the samples are silent. */
static bool transform(EchoPath *path, Bin *bins, const float *samples)
{
    float energy = 0;
    for (int i = 0; i < path->size; i++) {
        path->scratch[i] = path->window[i] * samples[i];
        energy += path->scratch[i] * path->scratch[i];
    }
    if (energy > LEAST_ENERGY)
        fft_to_bins(path->fft, bins, path->scratch);
    return energy > LEAST_ENERGY;
}

/* The phase of `a` less that of `b`, at unit length in the band of speech and zero elsewhere. */
static void phase_difference(const EchoPath *path, Bin *result, const Bin *a, const Bin *b)
{
    for (int i = 0; i <= path->size / 2; i++) {
        const Bin product = {a[i].real * b[i].real + a[i].imaginary * b[i].imaginary,
                             a[i].imaginary * b[i].real - a[i].real * b[i].imaginary};
        const float length =
            i >= LOWEST_BIN && i < HIGHEST_BIN ? hypotf(product.real, product.imaginary) : 0;
        result[i] =
            length > 0 ? (Bin){product.real / length, product.imaginary / length} : (Bin){0};
    }
}

typedef struct {
    int lag;
    double fraction; /* of a sample, to add to `lag` */
    double height;   /* at most 1 */
} Peak;

/* The largest correlation peak within `reach`, of either sign, since a speaker may invert it. */
static Peak find_peak(EchoPath *path, const Bin *phases, int reach)
{
    const int size = path->size;
    const float *correlation = path->scratch;
    fft_from_bins(path->fft, path->scratch, phases);
    int best = 0;
    for (int lag = -reach; lag <= reach; lag++)
        if (fabsf(correlation[(lag + size) % size]) > fabsf(correlation[(best + size) % size]))
            best = lag;
    const double before = correlation[(best - 1 + size) % size],
                 at = correlation[(best + size) % size],
                 after = correlation[(best + 1 + size) % size], curve = before - 2 * at + after;
    return (Peak){best, curve * at < 0 ? (before - after) / (2 * curve) : 0,
                  fabs(at) / (2 * (HIGHEST_BIN - LOWEST_BIN))};
}

/* Updates the drift estimate from how far the echo has shifted since the last window. */
static void follow_drift(EchoPath *path)
{
    const int hop = path->size / 2, reach = (int)(hop * MOST_DRIFT);
    phase_difference(path, path->bins, path->cross, path->previous);
    const Peak shift = find_peak(path, path->bins, reach);
    if (shift.height < LEAST_COHERENCE || abs(shift.lag) == reach)
        return;
    const double drift = path->drift + DRIFT_GAIN * (shift.lag + shift.fraction) / hop;
    path->drift = fmax(fmin(drift, MOST_DRIFT), -MOST_DRIFT);
}

/* A peak counts once two windows in a row show it. Returns whether the delay was changed. */
static bool follow_delay(EchoPath *path)
{
    const Peak peak = find_peak(path, path->cross, path->size / 2 - 2);
    const bool confirmed =
        path->has_peak && abs(peak.lag - path->last_peak) < samples_in(path, SAME_PEAK);
    path->has_peak = peak.height > LEAST_PEAK;
    path->last_peak = peak.lag;
    if (!path->has_peak || !confirmed ||
        (peak.lag >= samples_in(path, EARLIEST_PEAK) && peak.lag <= samples_in(path, LATEST_PEAK)))
        return false;
    const int before = path->delay, wanted = before + peak.lag - samples_in(path, CHOSEN_PEAK);
    path->delay = wanted < 0 ? 0 : wanted > samples_in(path, MOST_DELAY) ? before : wanted;
    return path->delay != before;
}

static bool analyse(EchoPath *path)
{
    const float *delayed = path->played + samples_in(path, MOST_DELAY) - path->delay;
    if (!transform(path, path->bins, delayed) || !transform(path, path->cross, path->heard)) {
        path->has_previous = false;
        return false;
    }
    phase_difference(path, path->cross, path->cross, path->bins);
    const bool moved = follow_delay(path);
    if (path->has_previous)
        follow_drift(path);
    path->has_previous = !moved;
    memcpy(path->previous, path->cross, (path->size / 2 + 1) * sizeof(Bin));
    return moved;
}

/*
 * Takes a microphone block and its block of the resampled reference, and delays the latter in
 * place. Returns true if the delay has changed, in which case the adaptive filter must be reset.
 */
static bool echo_path_align(EchoPath *path, const float *heard, float *reference, size_t count)
{
    const int hop = path->size / 2, history = samples_in(path, MOST_DELAY);
    bool moved = false;
    for (size_t i = 0; i < count; i++) {
        path->heard[path->filled] = heard[i];
        path->played[history + path->filled] = reference[i];
        reference[i] = path->played[history + path->filled - path->delay];
        if (++path->filled < path->size)
            continue;
        moved |= analyse(path);
        memmove(path->heard, path->heard + hop, hop * sizeof(float));
        memmove(path->played, path->played + hop, (history + hop) * sizeof(float));
        path->filled = hop;
    }
    return moved;
}

/* The canceller: SpeexDSP's adaptive filter and residual echo suppressor. */

enum {
    MAX_BLOCK = 480,
    TAIL_BLOCKS = 25, /* of 10 ms: the devices' round trip and the room's echo */
    WINDOW_BLOCKS = 100,
    HARMLESS_WAIT_BLOCKS = 2,
    MAX_WAIT_BLOCKS = 15,
    REFERENCE_CAPACITY = 1 << 15,
};

struct EchoCanceller {
    SpeexEchoState *filter;
    SpeexPreprocessState *suppressor;
    EchoPath path;
    SampleHandler cleaned;
    void *context;
    Ring *reference;
    size_t block, held;
    size_t blocks, least_spare, late_blocks; /* the reference's timing, over the current window */
    bool aligned;
    float heard[(MAX_WAIT_BLOCKS + 1) * MAX_BLOCK];
};

EchoCanceller *echo_create(int rate, SampleHandler cleaned, void *context)
{
    EchoCanceller *echo = malloc(sizeof *echo + ring_bytes(REFERENCE_CAPACITY));
    if (!echo)
        return NULL;
    const int block = rate / 100 < MAX_BLOCK ? rate / 100 : MAX_BLOCK;
    *echo = (EchoCanceller){.cleaned = cleaned,
                            .context = context,
                            .reference = ring_init(echo + 1, REFERENCE_CAPACITY),
                            .block = block};
    echo->filter = speex_echo_state_init(block, TAIL_BLOCKS * block);
    echo->suppressor = speex_preprocess_state_init(block, rate);
    if (!echo->filter || !echo->suppressor || !echo_path_init(&echo->path, rate)) {
        echo_destroy(echo);
        return NULL;
    }
    speex_echo_ctl(echo->filter, SPEEX_ECHO_SET_SAMPLING_RATE, &rate);
    /* The preprocessor only suppresses residual echo. Noise is left for the codec. */
    speex_preprocess_ctl(echo->suppressor, SPEEX_PREPROCESS_SET_NOISE_SUPPRESS, &(int){0});
    speex_preprocess_ctl(echo->suppressor, SPEEX_PREPROCESS_SET_ECHO_STATE, echo->filter);
    return echo;
}

void echo_destroy(EchoCanceller *echo)
{
    if (!echo)
        return;
    if (echo->suppressor)
        speex_preprocess_state_destroy(echo->suppressor);
    if (echo->filter)
        speex_echo_state_destroy(echo->filter);
    free(echo->path.fft);
    free(echo->path.heard);
    free(echo->path.bins);
    free(echo);
}

int echo_played(void *canceller, const float *samples, size_t count)
{
    EchoCanceller *echo = canceller;
    echo_path_resample(&echo->path, echo->reference, samples, count);
    return 0;
}

/*
 * The adaptive filter needs the reference to lead its echo by a constant delay: each shift costs
 * seconds of convergence. So if the reference is occasionally late, the microphone's block waits
 * for it. If it is often late, we stop waiting for one window, which shifts the reference for good.
 * Reference samples that stay unused for a whole window are dropped.
 */
static bool is_block_due(const EchoCanceller *echo)
{
    const bool patient = echo->aligned && ring_count(echo->reference) < echo->block;
    return echo->held >= (patient ? MAX_WAIT_BLOCKS + 1 : 1) * echo->block;
}

static void take_reference(EchoCanceller *echo, float *block)
{
    ring_read(echo->reference, block, echo->block);
    const size_t spare = ring_count(echo->reference);
    echo->least_spare = echo->blocks == 0 || spare < echo->least_spare ? spare : echo->least_spare;
    echo->late_blocks += echo->held > (HARMLESS_WAIT_BLOCKS + 1) * echo->block;
    echo->blocks = (echo->blocks + 1) % WINDOW_BLOCKS;
    if (echo->blocks > 0)
        return;
    if (echo->least_spare > 2 * echo->block)
        ring_read(echo->reference, NULL, echo->least_spare);
    echo->aligned = echo->late_blocks < WINDOW_BLOCKS / 4;
    echo->late_blocks = 0;
}

static int clean_block(EchoCanceller *echo)
{
    float samples[MAX_BLOCK] = {0};
    spx_int16_t heard[MAX_BLOCK], played[MAX_BLOCK], cleaned[MAX_BLOCK];
    take_reference(echo, samples);
    if (echo_path_align(&echo->path, echo->heard, samples, echo->block))
        speex_echo_state_reset(echo->filter);
    for (size_t i = 0; i < echo->block; i++) {
        played[i] = (spx_int16_t)pcm_integer(samples[i], 0x1p15f);
        heard[i] = (spx_int16_t)pcm_integer(echo->heard[i], 0x1p15f);
    }
    speex_echo_cancellation(echo->filter, heard, played, cleaned);
    speex_preprocess_run(echo->suppressor, cleaned);
    for (size_t i = 0; i < echo->block; i++)
        samples[i] = (float)cleaned[i] * 0x1p-15f;
    echo->held -= echo->block;
    memmove(echo->heard, echo->heard + echo->block, echo->held * sizeof *echo->heard);
    return echo->cleaned(echo->context, samples, echo->block);
}

int echo_heard(void *canceller, const float *samples, size_t count)
{
    EchoCanceller *echo = canceller;
    for (size_t i = 0; i < count; i++) {
        echo->heard[echo->held++] = samples[i];
        while (is_block_due(echo))
            if (clean_block(echo) < 0)
                return -1;
    }
    return 0;
}
