/* The natural decoder: further weights for a model's codes, and a stage that guesses the treble. */
#ifndef MODELS_PULSE_NATURAL_H
#define MODELS_PULSE_NATURAL_H

#include "models/pulse/decoder.h"

#define NATURAL_FILE "natural.safetensors"

typedef struct {
    Cascade decoder;
    Stage treble;
} NaturalDecoder;

/* Refuses weights that were trained for another model than the one with `model_hash`. */
void natural_decoder_load(NaturalDecoder *natural, const Loader *loader,
                          const uint8_t model_hash[SHA256_SIZE]);

/* Bandwidth extension: predicts each hop's treble gains from its controls. */
void guess_treble(StageState *treble, Hop hops[FRAME_HOPS]);

#endif
