/*
 * The transformer stage that every network is made of: a linear map in, pre-norm layers that attend
 * over a sliding window, and a linear map out.
 */
#ifndef MODELS_STAGE_H
#define MODELS_STAGE_H

#include "models/arithmetic.h"
#include "models/linear.h"

typedef struct {
    Norm attention_norm, feed_norm;
    Linear qkv, attention_out, feed_in, feed_out;
} Layer;

typedef struct {
    const Kernels *kernels;
    const Arithmetic *math;
    int width, layer_count;
    int window; /* in tokens, the querying token's block included */
    int block;  /* tokens of one block see each other */
    Rope rope;
    Linear input, output;
    Layer *layers;
} Stage;

/* One stream's caches and working memory. */
typedef struct {
    const Stage *stage;
    int tokens; /* in each step; it may be set lower than it began */
    int64_t position;
    Cell *keys, *values; /* [layer][head][window][head size], a ring over the window */
    Cell *in, *out, *residual, *branch, *wide, *scores;
    int16_t *narrow;
} StageState;

/* Steps will have `tokens` tokens. 0 for `outputs` accepts any number. */
void stage_load(Stage *stage, const Loader *loader, const char *name, int tokens, int inputs,
                int outputs);

/* Check arena->failed afterwards. */
void stage_state_init(StageState *state, const Stage *stage, int tokens, Arena *arena);

static inline void stage_reset(StageState *state)
{
    state->position = 0;
}

/* Where a token's inputs go before a step. They stay as they are until overwritten. */
static inline Cell *stage_input(const StageState *state, int token)
{
    return state->in + token * PADDED(state->stage->input.inputs);
}

static inline const Cell *stage_output(const StageState *state, int token)
{
    return state->out + token * PADDED(state->stage->output.outputs);
}

void stage_step(StageState *state);

#endif
