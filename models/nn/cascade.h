/* Stages in a row at different token rates, each with its own sliding cache. */
#ifndef MODELS_NN_CASCADE_H
#define MODELS_NN_CASCADE_H

#include "models/nn/stage.h"

enum { CASCADE_STAGES = 4 };

typedef struct {
    Stage stages[CASCADE_STAGES];
    int tokens[CASCADE_STAGES]; /* in a frame; each divides its neighbour or is a multiple of it */
    /* When tokens are joined, their values are interleaved instead of concatenated. */
    bool interleaved;
} Cascade;

typedef struct {
    const Cascade *cascade;
    StageState stages[CASCADE_STAGES];
} CascadeState;

/* A frame's values as `count` tokens, whose starts are `stride` apart. */
typedef struct {
    Cell *cells;
    int count, stride;
} Tokens;

void cascade_state_init(CascadeState *state, const Cascade *cascade, Arena *arena);
/* For up to `frames` at once; see stage_batch_init(). */
void cascade_batch_init(CascadeState *state, const Cascade *cascade, int frames, Arena *arena);
void cascade_set_frames(CascadeState *state, int frames);

Tokens cascade_inputs(const CascadeState *state);
Tokens cascade_outputs(const CascadeState *state);
/* Splits or joins the tokens of a frame of `values` values. */
void cascade_regroup(const Cascade *cascade, Tokens to, Tokens from, int values);

/* Runs all stages. The caller fills any inputs of a stage that the previous stage does not give. */
void cascade_step(CascadeState *state);

#endif
