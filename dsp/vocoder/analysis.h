/* The encoder's input: a frame's level, and three planes of features relative to that level. */
#ifndef DSP_VOCODER_ANALYSIS_H
#define DSP_VOCODER_ANALYSIS_H

#include "dsp/vocoder/spectrum.h"

enum { MEL_BANDS = 64, PERIODICITY_BANDS = 16 };

typedef struct {
    int level;
    float power[FRAME_HOPS][MEL_BANDS];
    /* Power averaged over one harmonic spacing: close to the filter that synthesis needs. */
    float envelope[FRAME_HOPS][MEL_BANDS];
    /* How alike two windows one period apart are. */
    float periodicity[FRAME_HOPS][PERIODICITY_BANDS];
    float voicing[FRAME_HOPS]; /* their correlation below 1.5 kHz, or 0 if that is negative */
} Spectrogram;

typedef struct Analyser Analyser;

/* Returns NULL when memory runs out. */
Analyser *analyser_create(const Kernels *kernels);
void analyser_destroy(Analyser *analyser);

/* A frame takes these four steps in order. `span` holds ANALYSIS_SPAN samples. */
void analyse_power(Analyser *analyser, Spectrogram *out, Spectrum spectra[FRAME_HOPS],
                   const float *span);
/* Measures the other two planes, and the voicing. `pitch` is within PITCH_MIN and PITCH_MAX. */
void analyse_harmonics(Analyser *analyser, Spectrogram *out, const float *span,
                       const float pitch[FRAME_HOPS]);
void choose_level(Analyser *analyser, Spectrogram *spectrogram);
/* Scales the planes for the network. */
void normalise_spectrogram(Analyser *analyser, Spectrogram *spectrogram);

#endif
