/* The speech detector: a small stage over the patch encoder's tokens. */
#ifndef MODELS_PULSE_VAD_H
#define MODELS_PULSE_VAD_H

#include "models/pulse/encoder.h"

void detector_load(Stage *detector, const PatchEncoder *encoder, const Loader *loader);

/* Sets the probability of speech in the frames that `encoder` has just taken. */
void detector_step(StageState *detector, const PatchEncoderState *encoder, EncoderFrame *frames);

#endif
