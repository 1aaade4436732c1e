/* A whole model of the built-in family, as train/ writes it: its networks and their tables. */
#ifndef MODELS_PULSE_MODEL_H
#define MODELS_PULSE_MODEL_H

#include "models/pulse/decoder.h"
#include "models/pulse/denoiser.h"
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
    /* Each is from a file of its own. */
    NaturalDecoder natural;
    Stage guide;
} PulseModel;

typedef struct {
    bool encoder, reference_decoder;
    bool denoiser; /* leaves out the stage that it replaces */
} PulseParts;

void pulse_model_load(PulseModel *model, const Loader *loader, PulseParts parts);

/* Further weights for a model's codes, in a file beside it. */
typedef struct {
    const char *file, *type;
    const char *recipe; /* the option of scripts/train that makes them */
    const Mapping *builtin;
    void (*load)(PulseModel *model, const Loader *loader);
} PulseAddition;

extern const PulseAddition pulse_natural_decoder, pulse_denoiser;

/* Refuses weights that were trained for another model than the one with `model_hash`. */
void pulse_check_addition(const PulseAddition *addition, const Loader *loader,
                          const uint8_t model_hash[SHA256_SIZE]);
void pulse_model_add(PulseModel *model, const PulseAddition *addition, const Loader *loader,
                     const uint8_t model_hash[SHA256_SIZE]);

void load_model_name(char to[MAX_MODEL_NAME + 1], const Loader *loader);

#endif
