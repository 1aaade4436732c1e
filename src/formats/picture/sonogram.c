#include "src/formats/picture/sonogram.h"

#include <stdlib.h>
#include <string.h>

Sonogram *sonogram_create(void)
{
    Sonogram *sonogram = calloc(1, sizeof *sonogram);
    if (!sonogram)
        return NULL;
    hann_window(sonogram->window, FFT_SIZE, hann_unit_gain(FFT_SIZE));
    sonogram->held = FFT_SIZE / 2;
    sonogram->hops_per_column = 1;
    sonogram->fft = fft_create();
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
    for (int column = 0; column < HALF; column++)
        for (int row = 0; row < SONOGRAM_ROWS; row++)
            sonogram->power[column][row] =
                sonogram->power[2 * column][row] + sonogram->power[2 * column + 1][row];
    memset(sonogram->power[HALF], 0, sizeof sonogram->power / 2);
    sonogram->hops_per_column *= 2;
}

static void add_hop(Sonogram *sonogram)
{
    if (sonogram->hops == SONOGRAM_COLUMNS * sonogram->hops_per_column)
        merge_columns(sonogram);
    Spectrum spectrum;
    fft_forward(sonogram->fft, &spectrum, sonogram->samples, sonogram->window, FFT_SIZE);
    float *column = sonogram->power[sonogram->hops++ / sonogram->hops_per_column];
    for (int row = 0; row < SONOGRAM_ROWS; row++)
        column[row] += spectrum.real[row] * spectrum.real[row] +
                       spectrum.imaginary[row] * spectrum.imaginary[row];
    sonogram->held -= SONOGRAM_HOP;
    memmove(sonogram->samples, sonogram->samples + SONOGRAM_HOP, sonogram->held * sizeof(float));
}

int sonogram_push(void *context, const float *samples, size_t count)
{
    Sonogram *sonogram = context;
    for (size_t i = 0; i < count; i++) {
        sonogram->samples[sonogram->held++] = fminf(fmaxf(samples[i], -8), 8);
        if (sonogram->held == FFT_SIZE)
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
    return sonogram->power[column][row] /
           (float)(rest < sonogram->hops_per_column ? rest : sonogram->hops_per_column);
}
