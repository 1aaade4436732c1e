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

/* Loads all but the frame stage, which is the model's own or the denoising encoder's. */
void patch_encoder_load(PatchEncoder *encoder, const Loader *loader);
void patch_encoder_load_frame(PatchEncoder *encoder, const Loader *loader, const char *name);
void patch_encoder_state_init(PatchEncoderState *state, const PatchEncoder *encoder, Arena *arena);

/* Reads only the pitch and level of `frame`, and sets the codes after those two. */
void patch_encoder_step(PatchEncoderState *state, uint16_t *codes, const Spectrogram *spectrogram,
                        const Frame *frame);

#endif
