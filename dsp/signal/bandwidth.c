/*
 * Each window of about 20 ms votes for the edge at which its spectrum ends, and the bandwidth is
 * the highest edge with enough votes. An average spectrum would let one click decide it.
 */
#include "dsp/signal/bandwidth.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/periodogram.h"
#include "dsp/signal/window.h"

enum {
    BAND_HZ = 2 * BANDWIDTH_STEP,
    MAX_BANDS = FULL_BANDWIDTH / BAND_HZ,
    MAX_WINDOW = 8192,
    FEWEST_VOTES = 4,
    VOTERS_PER_VOTE = 50,
    /* Below this band, speech itself can fall off as steeply as a low-pass filter. */
    FIRST_CLIFF_BAND = 3000 / BAND_HZ,
    CLIFF_BANDS = 4,
    /* A resampler leaves images of a 16 kHz recording up to here. */
    WIDEBAND_HZ = 8000,
    IMAGES_END_HZ = 9000,
};

/* Power thresholds: 10 dB above 16-bit dither, 70 dB below the peak, and a 30 dB drop. */
#define NOISE_FLOOR (10 * 0x1p-32f)
#define RANGE 1e-7f
#define CLIFF 1e-3f
#define CLIPPED 0.999f

struct BandwidthMeter {
    Periodogram *periodogram;
    int rate, size, bands, held;
    int64_t taken, voters;
    int64_t votes[MAX_BANDS]; /* for each band, how many windows had sound up to it */
    int reached;              /* how many bands have enough votes */
    int64_t reached_at[MAX_BANDS];
    int ends[MAX_BANDS]; /* the bin after each band's last */
    float samples[MAX_WINDOW], bins[MAX_WINDOW / 2 + 1];
};

static Periodogram *new_periodogram(BandwidthMeter *meter)
{
    /* A squared Hann window leaks negligibly into the next band. Its mean square is 35/128. */
    float *window = meter->samples;
    hann_window(window, meter->size, pow(35.0 / 128 * meter->size, -0.25));
    for (int i = 0; i < meter->size; i++)
        window[i] *= window[i];
    Kernels kernels;
    kernels_init(&kernels, cpu_best_level());
    return periodogram_create(&kernels, window, meter->size, meter->ends[meter->bands - 1]);
}

BandwidthMeter *bandwidth_meter_create(int rate)
{
    BandwidthMeter *meter = calloc(1, sizeof *meter);
    if (!meter)
        return NULL;
    meter->rate = rate;
    meter->bands = rate / 2 < FULL_BANDWIDTH ? rate / 2 / BAND_HZ : MAX_BANDS;
    meter->size = 16;
    while (meter->size < rate / 64 && meter->size < MAX_WINDOW)
        meter->size *= 2;
    for (int band = 0; band < meter->bands; band++)
        meter->ends[band] = (band + 1) * BAND_HZ * meter->size / rate + 1;
    meter->periodogram = new_periodogram(meter);
    if (meter->periodogram)
        return meter;
    free(meter);
    return NULL;
}

void bandwidth_meter_destroy(BandwidthMeter *meter)
{
    if (meter)
        periodogram_destroy(meter->periodogram);
    free(meter);
}

/* Scaled so that white noise gives its variance in every band. Returns the strongest band. */
static int measure_bands(BandwidthMeter *meter, float *power)
{
    periodogram_measure(meter->periodogram, meter->bins, meter->samples);
    int strongest = 0;
    for (int band = 0, first = 1; band < meter->bands; band++) {
        const int end = meter->ends[band];
        float sum = 0;
        for (int bin = first; bin < end; bin++)
            sum += meter->bins[bin];
        power[band] = sum / (float)(end - first);
        strongest = power[band] > power[strongest] ? band : strongest;
        first = end;
    }
    return strongest;
}

static bool holds_sound(const float *power, int band, float peak)
{
    for (int i = 1; band >= FIRST_CLIFF_BAND && i <= CLIFF_BANDS; i++)
        if (power[band] < CLIFF * power[band - i])
            return false;
    return power[band] > NOISE_FLOOR && power[band] > RANGE * peak;
}

/* Returns the number of bands below the cut-off. Noise-shaped dither above a gap is ignored. */
static int find_edge(BandwidthMeter *meter)
{
    float power[MAX_BANDS] = {0};
    const int strongest = measure_bands(meter, power);
    int edge = 0;
    for (int band = strongest < WIDEBAND_HZ / BAND_HZ ? strongest : 0, gap = 0;
         band < meter->bands && gap < 2; band++) {
        gap = holds_sound(power, band, power[strongest]) ? 0 : gap + 1;
        edge = gap == 0 ? band + 1 : edge;
    }
    return edge;
}

static bool is_clipped(const BandwidthMeter *meter)
{
    int clipped = 0;
    for (int i = 0; i < meter->size; i++)
        clipped |= fabsf(meter->samples[i]) >= CLIPPED;
    return clipped;
}

static void vote(BandwidthMeter *meter)
{
    /* Clipping spreads over the whole spectrum. */
    const int edge = is_clipped(meter) ? 0 : find_edge(meter);
    meter->voters += edge > 0;
    for (int band = 0; band < edge; band++)
        meter->votes[band]++;
    while (meter->reached < meter->bands && meter->votes[meter->reached] >= FEWEST_VOTES &&
           meter->votes[meter->reached] * VOTERS_PER_VOTE >= meter->voters)
        meter->reached_at[meter->reached++] = meter->taken;
}

WIDE_LOOPS void bandwidth_meter_push(BandwidthMeter *meter, const float *samples, size_t count)
{
    for (size_t size; count > 0 && meter->reached < meter->bands; samples += size, count -= size) {
        const size_t room = meter->size - meter->held;
        size = count < room ? count : room;
        memcpy(meter->samples + meter->held, samples, size * sizeof *samples);
        meter->held += (int)size;
        meter->taken += (int64_t)size;
        if (meter->held == meter->size) {
            vote(meter);
            meter->held = 0;
        }
    }
}

int bandwidth_meter_read(const BandwidthMeter *meter, int64_t length)
{
    int bands = meter->reached;
    while (bands > 0 && meter->reached_at[bands - 1] > length)
        bands--;
    const int hertz = bands > 0 ? bands * BAND_HZ : BANDWIDTH_STEP;
    return hertz > WIDEBAND_HZ && hertz <= IMAGES_END_HZ ? WIDEBAND_HZ : hertz;
}
