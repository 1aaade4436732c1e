/* A whole model of the built-in family, as train/ writes it: its networks and their tables. */
#ifndef MODELS_PULSE_MODEL_H
#define MODELS_PULSE_MODEL_H

#include "models/detector.h"
#include "models/heads.h"
#include "models/patch_encoder.h"
#include "models/staged_decoder.h"

enum { MAX_MODEL_NAME = 31 };

/* The networks point at `kernels`, so a loaded model may not move. */
typedef struct {
    char name[MAX_MODEL_NAME + 1];
    Kernels kernels;
    Arena arena;
    Quantizer quantizer;
    PatchEncoder encoder;
    StagedDecoder decoder;
    Heads heads;
    Stage detector;
    const float *noise;
} PulseModel;

/* Copies what it needs from `bytes`. Call pulse_model_release() whether or not it succeeds. */
int pulse_model_load(PulseModel *model, const uint8_t *bytes, size_t size, CpuLevel cpu,
                     Precision precision, Error *error);
void pulse_model_release(PulseModel *model);

#endif
