/* The speech detector: a small stage over the patch encoder's tokens. */
#ifndef MODELS_DETECTOR_H
#define MODELS_DETECTOR_H

#include "models/patch_encoder.h"

void detector_load(Stage *detector, const PatchEncoder *encoder, const Loader *loader);

/* The probability of speech in the frame that `encoder` has just taken. */
float detector_step(StageState *detector, const PatchEncoderState *encoder);

#endif
