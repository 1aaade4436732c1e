/* The natural decoder: further weights for a model's codes, and a stage that guesses the treble. */
#ifndef MODELS_PULSE_NATURAL_H
#define MODELS_PULSE_NATURAL_H

#include "models/pulse/decoder.h"

typedef struct {
    Cascade decoder;
    Stage treble;
} NaturalDecoder;

void natural_decoder_load(NaturalDecoder *natural, const Loader *loader);

/* Bandwidth extension: predicts the treble gains of the hops that have any, from their controls. */
void guess_treble(StageState *treble, Hop *hops, int frames);

#endif
