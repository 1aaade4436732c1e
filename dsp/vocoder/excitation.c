#include "dsp/vocoder/excitation.h"

#include <string.h>

#include "dsp/kernels/wide_loops.h"

#define TOP_HARMONIC_HZ 7900.0f
#define NOISE_SEED 0x9E3779B9u

static void drop_first_hop(float samples[2 * HOP])
{
    memcpy(samples, samples + HOP, HOP * sizeof *samples);
}

/* Wraps to within half a turn of 0. `turns` is at least -0.5. */
static double nearest_turn(double turns)
{
    return turns - (int)(turns + 0.5);
}

/* Gives each sample's frequency and half its phase. */
static void advance_phase(PulseTrain *train, float *hertz, float *half_phase, float from, float to)
{
    const double ratio = exp2(((double)to - from) / HOP);
    double step = exp2((double)from) / SPEECH_RATE, sum = train->turns, steps[HOP], turns[HOP];
    for (int i = 0; i < HOP; i++, step *= ratio) {
        steps[i] = step;
        turns[i] = sum += step;
    }
    /* Apart from the running sum, this vectorises. */
    for (int i = 0; i < HOP; i++) {
        const float half = (float)(M_PI * nearest_turn(turns[i]));
        half_phase[i] = fabsf(half) < 5e-6f ? 5e-6f : half;
        hertz[i] = (float)(steps[i] * SPEECH_RATE);
    }
    train->turns = nearest_turn(sum);
}

/*
 * Equal harmonics at the spectral density of unit white noise. Their sum has a closed form. The
 * highest harmonic fades in, so that a pitch glide does not click.
 */
WIDE_LOOPS void pulse_train_advance(PulseTrain *train, const Kernels *kernels, float from, float to)
{
    float hertz[HOP], half[HOP], top[HOP], fade[HOP];
    float half_sin[HOP], half_cos[HOP], top_sin[HOP], top_cos[HOP];
    advance_phase(train, hertz, half, from, to);
    for (int i = 0; i < HOP; i++) {
        const float harmonics = TOP_HARMONIC_HZ / hertz[i], whole = (float)(int)harmonics;
        top[i] = 2 * whole * half[i];
        fade[i] = harmonics - whole;
    }
    kernels->sincos(half_sin, half_cos, half, HOP);
    kernels->sincos(top_sin, top_cos, top, HOP);
    drop_first_hop(train->samples);
    drop_first_hop(train->sines);
    drop_first_hop(train->cosines);
    for (int i = 0; i < HOP; i++) {
        const float lower = 0.5f * (top_sin[i] * half_cos[i] / half_sin[i] - top_cos[i] - 1);
        train->samples[HOP + i] = (lower + fade[i] * top_cos[i]) * sqrtf(hertz[i] / 4000);
        train->sines[HOP + i] = 2 * half_sin[i] * half_cos[i];
        train->cosines[HOP + i] = 1 - 2 * half_sin[i] * half_sin[i];
    }
}

/* MurmurHash3's finaliser. */
static uint32_t scramble(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13) * 0xC2B2AE35u;
    return x ^ x >> 16;
}

/* The Box-Muller transform, applied to the two halves of each position's hash. */
WIDE_LOOPS void gaussian_noise_advance(GaussianNoise *noise, const Kernels *kernels)
{
    float chance[HOP], angle[HOP], sines[HOP], cosines[HOP];
    for (int i = 0; i < HOP; i++) {
        const uint32_t bits = scramble(NOISE_SEED + noise->position + i);
        chance[i] = ((float)(int)(bits >> 16) + 0.5f) / 65536;
        angle[i] = (float)(int)(bits & 0xFFFF) * (float)(2 * M_PI / 65536);
    }
    noise->position += HOP;
    kernels->log(chance, HOP);
    kernels->sincos(sines, cosines, angle, HOP);
    drop_first_hop(noise->lower);
    drop_first_hop(noise->upper);
    for (int i = 0; i < HOP; i++) {
        const float radius = sqrtf(-2 * chance[i]);
        noise->lower[HOP + i] = radius * cosines[i];
        noise->upper[HOP + i] = radius * sines[i];
    }
}
