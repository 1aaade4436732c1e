/*
 * The denoising encoder's guide: a stage over hops that finds the talker's pitch in noise, and
 * takes the noise out of the spectrogram. It reads no further ahead than the plain encoder does.
 */
#ifndef MODELS_VOCODER_GUIDE_H
#define MODELS_VOCODER_GUIDE_H

#include "dsp/vocoder/analysis.h"
#include "dsp/vocoder/pitch.h"
#include "models/nn/loader.h"
#include "models/nn/stage.h"

enum { PITCH_STEPS = 96 };

/* What the guide reads of a frame, besides the power plane. */
typedef struct {
    Spectrum spectra[FRAME_HOPS];
    float correlation[FRAME_HOPS][LAGS];
} GuideInput;

/* The guide's outputs for a hop. The gains are of amplitude. */
typedef struct {
    float pitch_logits[PITCH_STEPS];
    float power_gain[MEL_BANDS], envelope_gain[MEL_BANDS];
    float hidden_periodicity[PERIODICITY_BANDS]; /* as a share of what was measured as aperiodic */
} GuideOutput;

typedef struct {
    StageState stage;
    Spectrum last_spectrum;
    GuideOutput outputs[FRAME_HOPS];
} Guide;

void guide_load(Stage *stage, const Loader *loader);
/* `guide` starts as zeros. */
void guide_init(Guide *guide, const Stage *stage, Arena *arena);

/* A frame takes these three steps in order. The first also cleans the power plane. */
void guide_step(Guide *guide, const GuideInput *input, Spectrogram *spectrogram);
/* Gives what pitch_track() would. */
void guide_pitch(const Guide *guide, const Spectrogram *spectrogram, float pitch[FRAME_HOPS],
                 float weight[FRAME_HOPS]);
/* Cleans the other two planes. */
void guide_clean(const Guide *guide, Spectrogram *spectrogram);

#endif
