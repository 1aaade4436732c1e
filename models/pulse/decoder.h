/* The built-in decoder: a cascade in which each stage has twice the tokens of the last. */
#ifndef MODELS_PULSE_DECODER_H
#define MODELS_PULSE_DECODER_H

#include "dsp/vocoder/synthesis.h"
#include "models/nn/cascade.h"
#include "models/pulse/prosody.h"

typedef struct {
    CascadeState cascade;
    Prosody prosody;
} StagedDecoderState;

void staged_decoder_load(Cascade *decoder, const Loader *loader);
void staged_decoder_state_init(StagedDecoderState *state, const Cascade *decoder, Arena *arena);

/* Gives the synthesiser's controls for each hop of the frame. */
void staged_decoder_step(StagedDecoderState *state, float controls[FRAME_HOPS * HOP_CONTROLS],
                         const Frame *frame);

#endif
