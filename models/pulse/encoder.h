/* The patch encoder: a stage over four patches of a frame's spectrogram, then one over frames. */
#ifndef MODELS_PULSE_ENCODER_H
#define MODELS_PULSE_ENCODER_H

#include "dsp/vocoder/analysis.h"
#include "models/nn/stage.h"
#include "models/pulse/prosody.h"

/*
 * A frame's spectrogram is cut in two in time and in frequency: early low, early high, late low and
 * late high.
 */
enum { PATCHES = 4 };

typedef struct {
    Stage patches, frame;
    const float *feedback; /* for quantize_values() */
} PatchEncoder;

typedef struct {
    StageState patches, frame;
    const float *feedback;
    Prosody prosody;
} PatchEncoderState;

/* A frame on its way through the networks. */
typedef struct {
    Spectrogram spectrogram;
    Frame prosody;             /* only its pitch and level are read */
    uint16_t codes[CODEBOOKS]; /* the step sets those after the prosody's */
    float embedding[VALUES];   /* their values before rounding */
    float depth;               /* in levels, below the recent peak */
    float activity;            /* set by the detector */
} EncoderFrame;

/* Loads all but the frame stage, which is the model's own or the denoising encoder's. */
void patch_encoder_load(PatchEncoder *encoder, const Loader *loader);
void patch_encoder_load_frame(PatchEncoder *encoder, const Loader *loader, const char *name);
/* For up to `frames` at once. */
void patch_encoder_state_init(PatchEncoderState *state, const PatchEncoder *encoder, int frames,
                              Arena *arena);

void patch_encoder_step(PatchEncoderState *state, EncoderFrame *frames, int count);

#endif
