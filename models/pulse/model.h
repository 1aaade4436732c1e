/* A whole model of the built-in family, as train/ writes it: its networks and their tables. */
#ifndef MODELS_PULSE_MODEL_H
#define MODELS_PULSE_MODEL_H

#include "models/pulse/decoder.h"
#include "models/pulse/encoder.h"
#include "models/pulse/heads.h"
#include "models/pulse/natural.h"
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
    NaturalDecoder natural; /* from a file of its own */
} PulseModel;

/* Leaves out the encoder or the reference decoder if it is not wanted. */
void pulse_model_load(PulseModel *model, const Loader *loader, bool encoding, bool decoding);

#endif
