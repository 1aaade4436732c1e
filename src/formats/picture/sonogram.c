#include "src/formats/picture/sonogram.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/signal/window.h"

enum { HOPS_PER_SECOND = 200 };

Sonogram *sonogram_create(int rate)
{
    const int rows = rate > SPEECH_RATE ? SONOGRAM_MAX_ROWS : FFT_SIZE / 2;
    Sonogram *sonogram = calloc(1, sizeof *sonogram + sizeof(float) * SONOGRAM_COLUMNS * rows);
    if (!sonogram)
        return NULL;
    hann_window(sonogram->window, 2 * rows, hann_unit_gain(2 * rows));
    sonogram->rate = rate;
    sonogram->hop = rate / HOPS_PER_SECOND;
    sonogram->rows = sonogram->held = rows;
    sonogram->hops_per_column = 1;
    sonogram->fft = fft_create(2 * rows);
    if (sonogram->fft)
        return sonogram;
    free(sonogram);
    return NULL;
}

void sonogram_destroy(Sonogram *sonogram)
{
    if (sonogram)
        free(sonogram->fft);
    free(sonogram);
}

static void merge_columns(Sonogram *sonogram)
{
    enum { HALF = SONOGRAM_COLUMNS / 2 };
    const int rows = sonogram->rows;
    float *power = sonogram->power;
    for (int column = 0; column < HALF; column++)
        for (int row = 0; row < rows; row++)
            power[column * rows + row] =
                power[2 * column * rows + row] + power[(2 * column + 1) * rows + row];
    memset(power + HALF * rows, 0, sizeof *power * HALF * rows);
    sonogram->hops_per_column *= 2;
}

static void add_hop(Sonogram *sonogram)
{
    if (sonogram->hops == SONOGRAM_COLUMNS * sonogram->hops_per_column)
        merge_columns(sonogram);
    float windowed[2 * SONOGRAM_MAX_ROWS];
    Bin bins[SONOGRAM_MAX_ROWS + 1];
    for (int i = 0; i < 2 * sonogram->rows; i++)
        windowed[i] = sonogram->samples[i] * sonogram->window[i];
    fft_to_bins(sonogram->fft, bins, windowed);
    float *column = sonogram->power + sonogram->hops++ / sonogram->hops_per_column * sonogram->rows;
    for (int row = 0; row < sonogram->rows; row++)
        column[row] += bins[row].real * bins[row].real + bins[row].imaginary * bins[row].imaginary;
    sonogram->held -= sonogram->hop;
    memmove(sonogram->samples, sonogram->samples + sonogram->hop, sonogram->held * sizeof(float));
}

int sonogram_push(void *context, const float *samples, size_t count)
{
    Sonogram *sonogram = context;
    for (size_t i = 0; i < count; i++) {
        sonogram->samples[sonogram->held++] = fminf(fmaxf(samples[i], -8), 8);
        if (sonogram->held == 2 * sonogram->rows)
            add_hop(sonogram);
    }
    return 0;
}

float sonogram_power(const Sonogram *sonogram, int64_t hop, int row)
{
    if (hop >= sonogram->hops)
        return 0;
    const int64_t column = hop / sonogram->hops_per_column,
                  rest = sonogram->hops - column * sonogram->hops_per_column;
    return sonogram->power[column * sonogram->rows + row] /
           (float)(rest < sonogram->hops_per_column ? rest : sonogram->hops_per_column);
}
