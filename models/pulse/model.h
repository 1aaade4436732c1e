/* A whole model of the built-in family, as train/ writes it: its networks and their tables. */
#ifndef MODELS_PULSE_MODEL_H
#define MODELS_PULSE_MODEL_H

#include "models/pulse/decoder.h"
#include "models/pulse/encoder.h"
#include "models/pulse/heads.h"
#include "models/pulse/vad.h"

enum { MAX_MODEL_NAME = 31 };

typedef struct {
    char name[MAX_MODEL_NAME + 1];
    Quantizer quantizer;
    PatchEncoder encoder;
    Cascade decoder;
    Heads heads;
    Stage detector;
    const float *noise;
} PulseModel;

/* Leaves out the networks of a direction that is not wanted. */
void pulse_model_load(PulseModel *model, const Loader *loader, bool encoding, bool decoding);

#endif
