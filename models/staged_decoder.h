/* The decoder: four stages, each with its own sliding cache and twice the tokens of the last. */
#ifndef MODELS_STAGED_DECODER_H
#define MODELS_STAGED_DECODER_H

#include "dsp/synthesis.h"
#include "models/prosody.h"
#include "models/stage.h"

enum { DECODER_STAGES = 4 };

typedef struct {
    Stage stages[DECODER_STAGES];
} StagedDecoder;

typedef struct {
    StageState stages[DECODER_STAGES];
    Prosody prosody;
} StagedDecoderState;

void staged_decoder_load(StagedDecoder *decoder, const Loader *loader);
void staged_decoder_state_init(StagedDecoderState *state, const StagedDecoder *decoder,
                               Arena *arena);

/* Gives the synthesiser's controls for each hop of the frame. */
void staged_decoder_step(StagedDecoderState *state, float controls[FRAME_HOPS * HOP_CONTROLS],
                         const Frame *frame);

#endif
