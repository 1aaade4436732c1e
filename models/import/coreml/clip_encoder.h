/* The patch encoder of a Core ML bundle: a whole clip's spectrogram to one vector of length 1. */
#ifndef MODELS_IMPORT_COREML_CLIP_ENCODER_H
#define MODELS_IMPORT_COREML_CLIP_ENCODER_H

#include "models/nn/stage.h"

typedef struct {
    int frames, bands; /* of the spectrogram. Frames past the last whole patch are not read. */
    int patch_frames, patch_bands, patches;
    Linear embedding, projection;
    const float *positions; /* [width][patches] */
    Stage stage;
} ClipEncoder;

typedef struct {
    const ClipEncoder *encoder;
    StageState stage;
    Cell *patches, *mean, *result;
    int16_t *narrow;
} ClipEncoderState;

void clip_encoder_load(ClipEncoder *encoder, const Loader *loader);
void clip_encoder_state_init(ClipEncoderState *state, const ClipEncoder *encoder, Arena *arena);

/* From [frames][bands] to projection.outputs values, which are valid until the next call. */
const float *clip_encode(ClipEncoderState *state, const float *spectrogram);

#endif
