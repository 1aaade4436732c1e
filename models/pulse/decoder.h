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

/* `controls` are for each hop: HOP_GAINS or NATURAL_CONTROLS. */
void staged_decoder_load(Cascade *decoder, const Loader *loader, int controls);
/* For up to `frames` at once. */
void staged_decoder_state_init(StagedDecoderState *state, const Cascade *decoder, int frames,
                               Arena *arena);

/* Fills in the controls of each frame's FRAME_HOPS hops. */
void staged_decoder_step(StagedDecoderState *state, Hop *hops, const Frame *frames, int count);

#endif
