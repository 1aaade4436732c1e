/*
 * The transformer stage that every network is made of: an optional linear map in, pre-norm layers,
 * and an optional norm and linear map out. A layer mixes tokens by attention over a sliding window,
 * or by a short gated convolution. stage_loader.h builds one from a checkpoint.
 */
#ifndef MODELS_NN_STAGE_H
#define MODELS_NN_STAGE_H

#include "models/base/stopper.h"
#include "models/nn/layer_ops.h"
#include "models/nn/linear.h"

enum { MAX_LAYERS = 64, CONVOLUTION_TAPS = 3 };

/* Fixed point supports only ReLU, and floats only the others. */
typedef enum {
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_SWIGLU,
    ACTIVATION_RELU
} Activation;

typedef struct {
    Norm mix_norm, feed_norm;
    Norm query_norm, key_norm; /* QK norm for each head, if the gains are present */
    /* Gives queries, keys and values, or a convolution's two gates and its signal. */
    Linear mix_in;
    Linear mix_out, feed_in, feed_out;
    /* Cross-attention, if the stage has a source. It follows the self-attention. */
    Norm source_norm;
    Linear source_query, source_keys, source_out; /* `source_keys` gives the values too */
    const float *taps; /* [width][CONVOLUTION_TAPS], oldest first; NULL for attention */
} Layer;

/* The attention window: which tokens a query sees. */
typedef struct {
    int length; /* in tokens, counted back from the end of the query's block */
    int block;  /* tokens of one block see each other */
    /* Count from the end of the step instead, to match a cache of exactly `length` slots. */
    bool from_step_end;
} Window;

typedef struct {
    const Engine *engine;
    const Arithmetic *math;
    int width, layer_count;
    int key_width; /* less than `width` with grouped-query attention */
    Window window;
    int source_length; /* the most tokens for cross-attention; 0 if there is none */
    Rope rope;
    Activation activation;
    Linear input, output; /* optional projections; without weights they only give the sizes */
    Norm final_norm;      /* applied only if it has a gain */
    Layer *layers;
} Stage;

/* One stream's caches and working memory. */
typedef struct {
    const Stage *stage;
    int tokens; /* tokens in a step; may be lowered after initialisation */
    int steps;  /* steps in one stage_step(); may be lowered too */
    int64_t position;
    int ring;                 /* slots in each head's cache */
    Cell *caches[MAX_LAYERS]; /* of attention layers: each head's keys, then its values */
    Cell *sources[MAX_LAYERS];
    int source_count;
    SlotRun source_view; /* the part of the source that is attended to; at first all */
    Cell
        *source_queries[MAX_LAYERS]; /* [position][width], recorded for the layers that have room */
    Stopper stopper; /* checked between layers; a stopped step leaves invalid results */
    float *history;  /* [layer][CONVOLUTION_TAPS - 1][width], oldest first */
    Cell *in, *out, *residual, *branch, *wide, *turns;
    Cell *attending; /* scratch memory for each thread */
    size_t attending_size;
    int16_t *narrow;
} StageState;

/* Check arena->failed afterwards. */
void stage_state_init(StageState *state, const Stage *stage, int tokens, Arena *arena);
/* Batched steps read the weights once, and give the same bits as single steps. */
void stage_batch_init(StageState *state, const Stage *stage, int tokens, int steps, Arena *arena);
void stage_reset(StageState *state);

/* The size of the convolutions' state, in floats. It is 0 if the stage has none. */
size_t stage_history_size(const Stage *stage);

/* The tokens of all the steps. */
static inline int stage_tokens(const StageState *state)
{
    return state->tokens * state->steps;
}

/* Where a token's inputs go before a step. An input projection does not overwrite them. */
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
