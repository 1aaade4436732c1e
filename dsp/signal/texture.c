#include "dsp/signal/texture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/periodogram.h"
#include "dsp/signal/window.h"

#define PEAK_DECAY 0.02f

enum { WINDOW = 1024, DETAIL_BINS = 256, HISTORY = 9, ALL_BINS = WINDOW / 2 };
enum {
    HALF = TEXTURE_FRAME / 2,
    REACH = 4,
    BINS = DETAIL_BINS + REACH,
    BANDS = 12,
    DETAIL_BANDS = 4
};

static const int band_edges[BANDS + 1] = {4, 8, 12, 17, 24, 33, 46, 64, 86, 116, 152, 200, 256};
static const int detail_edges[DETAIL_BANDS + 1] = {4, 20, 48, 112, 256};

/* Combs have 28 pitches to the octave from 70 Hz, and cover 60 Hz to 2 kHz. */
enum { COMBS = 80, COMB_BINS = 128, COMB_BANDS = 4, VOICE_FEATURES = 15 };

struct Texture {
    const Kernels *kernels;
    Periodogram *periodogram;
    float samples[WINDOW + HALF];
    float details[HISTORY][DETAIL_BINS]; /* of the latest half frames */
    int newest;
    float peak;
    int first_pitch, second_pitch; /* of the latest half frame */
    float combs[COMB_BINS][COMBS]; /* 1 at a pitch's harmonics, and -1 between them */
};

static void make_combs(Texture *texture)
{
    float spacings[COMBS], angles[COMBS], sines[COMBS];
    for (int comb = 0; comb < COMBS; comb++)
        spacings[comb] = 16000.0f / WINDOW / (70 * exp2f((float)comb / 28));
    for (int bin = 0; bin < COMB_BINS; bin++) {
        for (int comb = 0; comb < COMBS; comb++)
            angles[comb] = 2 * (float)M_PI * fmaxf((float)(bin + REACH) * spacings[comb], 0.5f);
        texture->kernels->sincos(sines, texture->combs[bin], angles, COMBS);
    }
}

Texture *texture_create(const Kernels *kernels)
{
    float window[WINDOW];
    hann_window(window, WINDOW, hann_unit_gain(WINDOW));
    Texture *texture = calloc(1, sizeof *texture);
    if (!texture ||
        !(texture->periodogram = periodogram_create(kernels, window, WINDOW, ALL_BINS))) {
        free(texture);
        return NULL;
    }
    texture->kernels = kernels;
    texture->peak = -INFINITY;
    make_combs(texture);
    return texture;
}

void texture_destroy(Texture *texture)
{
    if (texture)
        periodogram_destroy(texture->periodogram);
    free(texture);
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

/* Returns the comb that fits best. Low bins count for more, since a gliding pitch smears the rest.
 */
static WIDE_LOOPS int fit_comb(const Texture *texture, float *fit, const float peaks[COMB_BINS])
{
    float fits[COMBS] = {0};
    for (int bin = 0; bin < COMB_BINS; bin++) {
        const float weight = peaks[bin] * (1 - 0.75f / (COMB_BINS - 1) * (float)bin);
        for (int comb = 0; comb < COMBS; comb++)
            fits[comb] += weight * texture->combs[bin][comb];
    }
    int best = 0;
    for (int comb = 1; comb < COMBS; comb++)
        best = fits[comb] > fits[best] ? comb : best;
    *fit = fits[best];
    return best;
}

static float leap(int to, int from)
{
    return fminf((float)abs(to - from), 12) / 6 - 1;
}

/* Weights the detail by the level around it, so that faint noise counts for less. */
static void find_peaks(const Texture *texture, float peaks[COMB_BINS], const float *smooth)
{
    float highest = smooth[0];
    for (int i = 0; i < COMB_BINS; i++)
        highest = larger(highest, smooth[i]);
    for (int i = 0; i < COMB_BINS; i++)
        peaks[i] = 0.1f * (smooth[i] - highest);
    texture->kernels->exp(peaks, COMB_BINS);
    for (int i = 0; i < COMB_BINS; i++)
        peaks[i] *= texture->details[texture->newest][REACH + i];
}

/* How well one pitch explains the peaks, and a second one those that are left. */
static void put_voices(Texture *texture, float features[VOICE_FEATURES], const float *power,
                       const float *smooth)
{
    enum { BAND = COMB_BINS / COMB_BANDS };
    float peaks[COMB_BINS], fit, refit, unexplained = 0;
    find_peaks(texture, peaks, smooth);
    const int first = fit_comb(texture, &fit, peaks);
    for (int band = 0; band < COMB_BANDS; band++) {
        float match = 0, off = 0, total = 0;
        for (int i = band * BAND; i < (band + 1) * BAND; i++) {
            const float between = larger(0.3f - texture->combs[i][first], 0);
            match += peaks[i] * texture->combs[i][first];
            off += power[i] * between;
            total += power[i];
            unexplained += peaks[i] = larger(peaks[i], 0) * between;
        }
        features[band] = match / 12;
        features[COMB_BANDS + band] = logf(off / total + 1e-4f) / 2 + 1;
    }
    const int second = fit_comb(texture, &refit, peaks);
    const float rest[] = {fit / 25,
                          refit / 4,
                          unexplained / 10,
                          (float)first / 20 - 2,
                          leap(first, texture->first_pitch),
                          leap(first, texture->second_pitch),
                          leap(second, texture->second_pitch)};
    memcpy(features + 2 * COMB_BANDS, rest, sizeof rest);
    texture->first_pitch = first;
    texture->second_pitch = second;
}

/* Whether 80 Hz from 3.8 kHz up hold most of the power, which is above -70 dBFS. */
static bool has_high_tone(const float power[ALL_BINS])
{
    enum { LOWEST = 240, SUMS = 8 };
    float sums[SUMS] = {0}, total = 0;
    for (int i = 0; i < ALL_BINS; i += SUMS)
        for (int lane = 0; lane < SUMS; lane++)
            sums[lane] += power[i + lane];
    for (int lane = 0; lane < SUMS; lane++)
        total += sums[lane];
    const float least = larger(0.7f * total, 1e-7f * ALL_BINS);
    int found = false;
    for (int i = LOWEST; i < ALL_BINS - 4; i++)
        found |= power[i] + power[i + 1] + power[i + 2] + power[i + 3] + power[i + 4] > least;
    return found;
}

static void measure_power(Texture *texture, float power[ALL_BINS], const float *samples)
{
    periodogram_measure(texture->periodogram, power, samples);
    float sum = 0;
    for (int i = 0; i < BINS; i++)
        sum += power[i];
    for (int i = 0; i < BINS; i++)
        power[i] += 1e-6f * sum / BINS + 1e-10f;
}

/* The detail is the log spectrum less its local mean. */
static WIDE_LOOPS bool take_half(Texture *texture, float bands[BANDS], float *voices,
                                 const float *samples)
{
    float power[ALL_BINS], logs[PADDED(BINS)], smooth[DETAIL_BINS];
    measure_power(texture, power, samples);
    for (int band = 0; band < BANDS; band++)
        for (int i = band_edges[band]; i < band_edges[band + 1]; i++)
            bands[band] += power[i];
    for (int i = 0; i < PADDED(BINS); i++)
        logs[i] = i < BINS ? power[i] : 1;
    texture->kernels->log(logs, PADDED(BINS));
    texture->newest = (texture->newest + 1) % HISTORY;
    for (int i = REACH; i < DETAIL_BINS; i++) {
        float sum = 0;
        for (int j = -REACH; j <= REACH; j++)
            sum += logs[i + j];
        smooth[i] = sum * (1.0f / (2 * REACH + 1));
        texture->details[texture->newest][i] = larger(logs[i] - smooth[i], -2);
    }
    put_voices(texture, voices, power + REACH, smooth + REACH);
    return has_high_tone(power);
}

/* Every band is a multiple of four bins wide, so the dot product uses four accumulators. */
static float product(const float *a, const float *b, int band)
{
    float sums[4] = {0};
    for (int i = detail_edges[band]; i < detail_edges[band + 1]; i += 4)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static float *put_details(float *next, const Texture *texture)
{
    const float *now = texture->details[texture->newest];
    float energies[DETAIL_BANDS];
    for (int band = 0; band < DETAIL_BANDS; band++) {
        energies[band] = product(now, now, band) + 1;
        *next++ = sqrtf(energies[band] / (float)(detail_edges[band + 1] - detail_edges[band])) - 1;
    }
    for (int lag = 1; lag < HISTORY; lag *= 2) {
        const float *old = texture->details[(texture->newest + HISTORY - lag) % HISTORY];
        for (int band = 0; band < DETAIL_BANDS; band++)
            *next++ =
                2 * product(now, old, band) / sqrtf(energies[band] * (product(old, old, band) + 1));
    }
    return next;
}

WIDE_LOOPS bool texture_measure(Texture *texture, float features[TEXTURE_FEATURES],
                                const float frame[TEXTURE_FRAME])
{
    enum { KEPT = WINDOW - HALF };
    memmove(texture->samples, texture->samples + TEXTURE_FRAME, sizeof(float[KEPT]));
    memcpy(texture->samples + KEPT, frame, sizeof(float[TEXTURE_FRAME]));
    float first[BANDS] = {0}, second[BANDS] = {0}, total = 0;
    float *voices = features + TEXTURE_FEATURES - 2 * VOICE_FEATURES;
    bool high_tone = take_half(texture, first, voices, texture->samples);
    high_tone |= take_half(texture, second, voices + VOICE_FEATURES, texture->samples + HALF);
    for (int band = 0; band < BANDS; band++)
        total += first[band] + second[band];
    const float level = logf(total);
    texture->peak = fmaxf(level, texture->peak - PEAK_DECAY);
    for (int band = 0; band < BANDS; band++) {
        features[band] = (logf(first[band] + second[band]) - level) / 4 + 1;
        features[BANDS + band] = logf(second[band] / first[band]) / 2;
    }
    float *next = put_details(features + 2 * BANDS, texture);
    next[0] = (level - texture->peak) / 4;
    next[1] = level / 8;
    return high_tone;
}
