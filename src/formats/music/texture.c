#include "src/formats/music/texture.h"

#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/window.h"

#define PEAK_DECAY 0.02f

enum { HALF = FRAME / 2, REACH = 4, BINS = TEXTURE_BINS + REACH, BANDS = 12, DETAIL_BANDS = 4 };

static const int band_edges[BANDS + 1] = {4, 8, 12, 17, 24, 33, 46, 64, 86, 116, 152, 200, 256};
static const int detail_edges[DETAIL_BANDS + 1] = {4, 20, 48, 112, 256};

void texture_init(Texture *texture)
{
    float window[TEXTURE_WINDOW];
    hann_window(window, TEXTURE_WINDOW, hann_unit_gain(TEXTURE_WINDOW));
    kernels_init(&texture->kernels, cpu_best_level());
    texture->periodogram = periodogram_create(&texture->kernels, window, TEXTURE_WINDOW, BINS);
    texture->peak = -INFINITY;
}

static void measure_power(Texture *texture, float power[BINS], const float *samples)
{
    periodogram_measure(texture->periodogram, power, samples);
    float sum = 0;
    for (int i = 0; i < BINS; i++)
        sum += power[i];
    for (int i = 0; i < BINS; i++)
        power[i] += 1e-6f * sum / BINS + 1e-10f;
}

/* The detail is the log spectrum less its local mean. */
static void take_half(Texture *texture, float bands[BANDS], const float *samples)
{
    float power[BINS], logs[PADDED(BINS)];
    measure_power(texture, power, samples);
    for (int band = 0; band < BANDS; band++)
        for (int i = band_edges[band]; i < band_edges[band + 1]; i++)
            bands[band] += power[i];
    for (int i = 0; i < PADDED(BINS); i++)
        logs[i] = i < BINS ? power[i] : 1;
    texture->kernels.log(logs, PADDED(BINS));
    texture->newest = (texture->newest + 1) % TEXTURE_HISTORY;
    for (int i = REACH; i < TEXTURE_BINS; i++) {
        float sum = 0;
        for (int j = -REACH; j <= REACH; j++)
            sum += logs[i + j];
        const float detail = logs[i] - sum * (1.0f / (2 * REACH + 1));
        texture->details[texture->newest][i] = detail > -2 ? detail : -2;
    }
}

/* Every band is a multiple of four bins wide, so four sums can run side by side. */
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
    for (int lag = 1; lag < TEXTURE_HISTORY; lag *= 2) {
        const float *old =
            texture->details[(texture->newest + TEXTURE_HISTORY - lag) % TEXTURE_HISTORY];
        for (int band = 0; band < DETAIL_BANDS; band++)
            *next++ =
                2 * product(now, old, band) / sqrtf(energies[band] * (product(old, old, band) + 1));
    }
    return next;
}

WIDE_LOOPS void texture_measure(Texture *texture, float features[TEXTURE_FEATURES],
                                const float frame[FRAME])
{
    enum { KEPT = TEXTURE_WINDOW - HALF };
    memmove(texture->samples, texture->samples + FRAME, sizeof(float[KEPT]));
    memcpy(texture->samples + KEPT, frame, sizeof(float[FRAME]));
    float first[BANDS] = {0}, second[BANDS] = {0}, total = 0;
    take_half(texture, first, texture->samples);
    take_half(texture, second, texture->samples + HALF);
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
}
