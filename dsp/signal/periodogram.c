/*
 * The vector FFT has one size. A shorter window is zero-padded. A longer one is split into
 * polyphase components, whose spectra are delayed and added (decimation in time).
 */
#include "dsp/signal/periodogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/fft.h"

enum { PART = VECTOR_FFT_SIZE };

struct Periodogram {
    FftTwiddles twiddles;
    Kernels kernels;
    Fft *plain; /* NULL if the kernels have an FFT */
    int size, bins, phases;
    float *window;                       /* phase by phase, or in order for the plain FFT */
    float *delay_real, *delay_imaginary; /* of one sample, for each bin */
    float *real, *imaginary;
    float memory[];
};

static void deal(float *restrict phase, const float *samples, int phases)
{
    /* A constant stride lets the compiler vectorise the usual case. */
    for (int i = 0; phases == 2 && i < PART; i++)
        phase[i] = samples[2 * i];
    for (int i = 0; phases != 2 && i < PART; i++)
        phase[i] = samples[phases * i];
}

static void prepare_phases(Periodogram *p, const float *window)
{
    for (int phase = 0; phase < p->phases; phase++)
        deal(p->window + phase * PART, window + phase, p->phases);
    for (int bin = 0; bin < p->bins; bin++) {
        const float angle = (float)(-2 * M_PI * bin / p->size);
        p->delay_real[bin] = cosf(angle);
        p->delay_imaginary[bin] = sinf(angle);
    }
}

Periodogram *periodogram_create(const Kernels *kernels, const float *window, int size, int bins)
{
    const int room = size > PART ? size : PART;
    Periodogram *p = calloc(1, sizeof *p + 5 * sizeof(float) * room);
    if (!p)
        return NULL;
    *p = (Periodogram){.kernels = *kernels, .size = size, .bins = bins, .phases = size / PART};
    float **arrays[] = {&p->window, &p->delay_real, &p->delay_imaginary, &p->real, &p->imaginary};
    for (int i = 0; i < 5; i++)
        *arrays[i] = p->memory + i * room;
    memcpy(p->window, window, size * sizeof *window);
    if (kernels->fft) {
        fft_twiddles_init(&p->twiddles);
        prepare_phases(p, window);
    } else if (!(p->plain = fft_create(size))) {
        free(p);
        return NULL;
    }
    return p;
}

void periodogram_destroy(Periodogram *periodogram)
{
    if (periodogram)
        free(periodogram->plain);
    free(periodogram);
}

static void measure_plainly(Periodogram *p, float *power, const float *samples)
{
    float *windowed = p->delay_real;
    Bin *bins = (Bin *)p->real; /* runs on into `imaginary` */
    for (int i = 0; i < p->size; i++)
        windowed[i] = samples[i] * p->window[i];
    fft_to_bins(p->plain, bins, windowed);
    for (int i = 0; i < p->bins; i++)
        power[i] = bins[i].real * bins[i].real + bins[i].imaginary * bins[i].imaginary;
}

static void measure_padded(Periodogram *p, float *power, const float *samples)
{
    float padded[PART] = {0};
    memcpy(padded, samples, p->size * sizeof *samples);
    p->kernels.fft(p->real, p->imaginary, padded, p->window, PART, &p->twiddles);
    for (int i = 0, bin = 0; i < p->bins; i++, bin += PART / p->size)
        power[i] = p->real[bin] * p->real[bin] + p->imaginary[bin] * p->imaginary[bin];
}

/* One step of Horner's rule: delays the sum of the later phases, and adds this one. */
static void add_phase(Periodogram *p, const float *samples, int phase)
{
    float own[PART], real[PART], imaginary[PART];
    deal(own, samples + phase, p->phases);
    p->kernels.fft(real, imaginary, own, p->window + phase * PART, PART, &p->twiddles);
    for (int i = 1; i < PART / 2; i++) {
        real[PART - i] = real[i];
        imaginary[PART - i] = -imaginary[i];
    }
    for (int first = 0; first < p->bins; first += PART) {
        float *restrict x = p->real + first, *restrict y = p->imaginary + first;
        const float *cosine = p->delay_real + first, *sine = p->delay_imaginary + first;
        const int count = p->bins - first < PART ? p->bins - first : PART;
        for (int i = 0; i < count; i++) {
            const float turned = x[i] * cosine[i] - y[i] * sine[i];
            y[i] = x[i] * sine[i] + y[i] * cosine[i] + imaginary[i];
            x[i] = turned + real[i];
        }
    }
}

static void measure_in_phases(Periodogram *p, float *power, const float *samples)
{
    memset(p->real, 0, p->bins * sizeof *p->real);
    memset(p->imaginary, 0, p->bins * sizeof *p->imaginary);
    for (int phase = p->phases - 1; phase >= 0; phase--)
        add_phase(p, samples, phase);
    for (int i = 0; i < p->bins; i++)
        power[i] = p->real[i] * p->real[i] + p->imaginary[i] * p->imaginary[i];
}

WIDE_LOOPS void periodogram_measure(Periodogram *p, float *power, const float *samples)
{
    if (p->plain)
        measure_plainly(p, power, samples);
    else if (p->size < PART)
        measure_padded(p, power, samples);
    else
        measure_in_phases(p, power, samples);
}
