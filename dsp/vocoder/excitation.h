/* The synthesiser's sources, each held for the two hops that a window covers. */
#ifndef DSP_VOCODER_EXCITATION_H
#define DSP_VOCODER_EXCITATION_H

#include "dsp/kernels/kernels.h"
#include "dsp/vocoder/grid.h"

/* This and GaussianNoise start as all zeros. */
typedef struct {
    double turns;
    float samples[2 * HOP];
    float sines[2 * HOP], cosines[2 * HOP]; /* of the fundamental's phase */
} PulseTrain;

/* Two independent streams of unit Gaussian noise, which depend on the position alone. */
typedef struct {
    uint32_t position;
    float lower[2 * HOP], upper[2 * HOP];
} GaussianNoise;

/* Both functions advance by one hop. The pitch glides between the two values. */
void pulse_train_advance(PulseTrain *train, const Kernels *kernels, float from, float to);
void gaussian_noise_advance(GaussianNoise *noise, const Kernels *kernels);

#endif
