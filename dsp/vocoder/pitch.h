/* A pitch tracker with no voicing decision: the track runs on through unvoiced sound. */
#ifndef DSP_VOCODER_PITCH_H
#define DSP_VOCODER_PITCH_H

#include "dsp/kernels/kernels.h"
#include "dsp/vocoder/grid.h"

/* In samples at half of SPEECH_RATE. */
enum { MIN_LAG = 16, MAX_LAG = 140, LAGS = MAX_LAG - MIN_LAG + 1 };

typedef struct PitchTracker PitchTracker;

/* Returns NULL when memory runs out. Release with free(). */
PitchTracker *pitch_tracker_create(const Kernels *kernels);

/*
 * Tracks one frame. `span` holds ANALYSIS_SPAN samples and advances by FRAME between calls. Gives
 * each hop's log2 pitch, and a weight in (0, 1.01] for how audible a pitch error is there.
 */
void pitch_track(PitchTracker *tracker, const float *span, float pitch[FRAME_HOPS],
                 float weight[FRAME_HOPS]);

/* An alternative to pitch_track() that gives only each hop's normalised correlation. */
void pitch_correlate(PitchTracker *tracker, const float *span, float correlation[FRAME_HOPS][LAGS]);

#endif
