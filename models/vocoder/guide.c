/* train/guide.py defines the same features and outputs. */
#include "models/vocoder/guide.h"

#include <stdlib.h>
#include <string.h>

#include "models/nn/stage_loader.h"

/* The lowest bins resolve the harmonics. The one at 0 Hz is left out. */
enum { LOW_BINS = 48, PITCH_REACH = 2 };

#define TINY_POWER 1e-12f

typedef struct {
    float mean_power, power[MEL_BANDS + LOW_BINS]; /* logarithms; `power` is relative to the mean */
    float advance_real[LOW_BINS], advance_imaginary[LOW_BINS]; /* of phase, since the last hop */
    float correlation[LAGS];
} Features;

#define FLOATS(type) ((int)(sizeof(type) / sizeof(float)))

void guide_load(Stage *stage, const Loader *loader)
{
    stage_load(stage, loader, "guide", FRAME_HOPS, FLOATS(Features), FLOATS(GuideOutput));
}

void guide_init(Guide *guide, const Stage *stage, Arena *arena)
{
    stage_state_init(&guide->stage, stage, FRAME_HOPS, arena);
}

static float mean_power(const float *bands, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += bands[i];
    return sum / (float)count + TINY_POWER;
}

static void describe_power(const Kernels *kernels, Features *out, const float *mel,
                           const Spectrum *spectrum, float mean)
{
    out->mean_power = (logf(mean) + 8) / 3;
    for (int i = 0; i < MEL_BANDS; i++)
        out->power[i] = mel[i] / mean + 1e-5f;
    for (int i = 0; i < LOW_BINS; i++)
        out->power[MEL_BANDS + i] = bin_power(spectrum, i + 1) / mean + 1e-5f;
    kernels->log(out->power, MEL_BANDS + LOW_BINS);
    for (int i = 0; i < MEL_BANDS + LOW_BINS; i++)
        out->power[i] = (out->power[i] + 3) / 3;
}

static void describe_advance(Features *out, const Spectrum *now, const Spectrum *last, float mean)
{
    for (int i = 0, bin = 1; i < LOW_BINS; i++, bin++) {
        const float x = now->real[bin] * last->real[bin] +
                        now->imaginary[bin] * last->imaginary[bin],
                    y = now->imaginary[bin] * last->real[bin] -
                        now->real[bin] * last->imaginary[bin];
        const float size = sqrtf(x * x + y * y) + 0.01f * mean;
        out->advance_real[i] = x / size;
        out->advance_imaginary[i] = y / size;
    }
}

/* Turns each control into the logistic function of twice itself, plus `bias`. */
static void sigmoid(const Kernels *kernels, float *controls, int count, float bias)
{
    for (int i = 0; i < count; i++)
        controls[i] = -2 * controls[i] - bias;
    kernels->exp(controls, count);
    for (int i = 0; i < count; i++)
        controls[i] = 1 / (1 + controls[i]);
}

static void attenuate(float *powers, const float *gains)
{
    for (int i = 0; i < MEL_BANDS; i++)
        powers[i] *= gains[i] * gains[i];
}

void guide_step(Guide *guide, const GuideInput *input, Spectrogram *spectrogram)
{
    const Kernels *kernels = &guide->stage.stage->engine->kernels;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const Spectrum *spectrum = &input->spectra[hop];
        const float *mel = spectrogram->power[hop], mean = mean_power(mel, MEL_BANDS);
        Features features;
        describe_power(kernels, &features, mel, spectrum, mean);
        describe_advance(&features, spectrum, hop ? spectrum - 1 : &guide->last_spectrum, mean);
        for (int i = 0; i < LAGS; i++)
            features.correlation[i] = 2 * input->correlation[hop][i];
        memcpy(stage_input(&guide->stage, hop), &features, sizeof features);
    }
    guide->last_spectrum = input->spectra[FRAME_HOPS - 1];
    stage_step(&guide->stage);
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        GuideOutput *output =
            memcpy(&guide->outputs[hop], stage_output(&guide->stage, hop), sizeof *output);
        sigmoid(kernels, output->power_gain, MEL_BANDS, 1);
        sigmoid(kernels, output->envelope_gain, MEL_BANDS, 1);
        sigmoid(kernels, output->hidden_periodicity, PERIODICITY_BANDS, -2);
        attenuate(spectrogram->power[hop], output->power_gain);
    }
}

/* Finds the mean pitch near the likeliest step, and returns the probability of those steps. */
static float choose_pitch(const Kernels *kernels, const float *logits, float *pitch)
{
    int best = 0;
    for (int i = 1; i < PITCH_STEPS; i++)
        best = logits[i] > logits[best] ? i : best;
    float odds[PITCH_STEPS], all = 0, near = 0, moment = 0;
    for (int i = 0; i < PITCH_STEPS; i++)
        odds[i] = 2 * (logits[i] - logits[best]);
    kernels->exp(odds, PITCH_STEPS);
    for (int i = 0; i < PITCH_STEPS; i++) {
        const float counted = abs(i - best) <= PITCH_REACH ? odds[i] : 0;
        all += odds[i];
        near += counted;
        moment += counted * (float)i;
    }
    *pitch = PITCH_MIN + (PITCH_MAX - PITCH_MIN) / (PITCH_STEPS - 1) * moment / near;
    return near / all;
}

void guide_pitch(const Guide *guide, const Spectrogram *spectrogram, float pitch[FRAME_HOPS],
                 float weight[FRAME_HOPS])
{
    const Kernels *kernels = &guide->stage.stage->engine->kernels;
    float top = 0;
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const float certainty =
            choose_pitch(kernels, guide->outputs[hop].pitch_logits, &pitch[hop]);
        const float low_power = mean_power(spectrogram->power[hop], MEL_BANDS / 2);
        weight[hop] = certainty * certainty * sqrtf(sqrtf(low_power));
        top = fmaxf(top, weight[hop]);
    }
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        weight[hop] = weight[hop] / top + 0.01f;
}

void guide_clean(const Guide *guide, Spectrogram *spectrogram)
{
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        const GuideOutput *output = &guide->outputs[hop];
        attenuate(spectrogram->envelope[hop], output->envelope_gain);
        float *periodicity = spectrogram->periodicity[hop];
        for (int i = 0; i < PERIODICITY_BANDS; i++)
            periodicity[i] += (1 - periodicity[i]) * output->hidden_periodicity[i];
    }
}
