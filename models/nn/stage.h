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

/* Fixed point has ReLU, and floats have the others. */
typedef enum {
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_SWIGLU,
    ACTIVATION_RELU
} Activation;

typedef struct {
    Norm mix_norm, feed_norm;
    Norm query_norm, key_norm; /* over each head, if they have a gain */
    /* Gives queries, keys and values, or a convolution's two gates and its signal. */
    Linear mix_in;
    Linear mix_out, feed_in, feed_out;
    /* Attention to a source, if the stage has one. It follows the mixing. */
    Norm source_norm;
    Linear source_query, source_keys, source_out; /* `source_keys` gives the values too */
    const float *taps; /* [width][CONVOLUTION_TAPS], oldest first; NULL for attention */
} Layer;

/* Which tokens a query sees. */
typedef struct {
    int length; /* in tokens, counted back from the end of the query's block */
    int block;  /* tokens of one block see each other */
    /* Count from the end of the step instead, as a cache of just `length` slots would have it. */
    bool from_step_end;
} Window;

typedef struct {
    const Engine *engine;
    const Arithmetic *math;
    int width, layer_count;
    int key_width; /* less than `width` if query heads share their keys and values */
    Window window;
    int source_length; /* the most tokens in a source; 0 if it attends to none */
    Rope rope;
    Activation activation;
    Linear input, output; /* without weights, they only give the sizes */
    Norm final_norm;      /* if it has a gain */
    Layer *layers;
} Stage;

/* One stream's caches and working memory. */
typedef struct {
    const Stage *stage;
    int tokens; /* in each step; it may be set lower than it began */
    int64_t position;
    int ring;                 /* slots in each head's cache */
    Cell *caches[MAX_LAYERS]; /* of attention layers: each head's keys, then its values */
    Cell *sources[MAX_LAYERS];
    int source_count;
    SlotRun source_view; /* the part of the source that is attended to; at first all */
    Cell
        *source_queries[MAX_LAYERS]; /* [position][width], recorded for the layers that have room */
    Stopper stopper;                 /* ends a step between layers, which spoils it */
    float *history;                  /* [layer][CONVOLUTION_TAPS - 1][width], oldest first */
    Cell *in, *out, *residual, *branch, *wide, *turns;
    Cell *attending; /* each thread's working memory */
    size_t attending_size;
    int16_t *narrow;
} StageState;

/* Check arena->failed afterwards. */
void stage_state_init(StageState *state, const Stage *stage, int tokens, Arena *arena);
void stage_reset(StageState *state);

/* In floats. It is 0 for a stage without convolutions. */
size_t stage_history_size(const Stage *stage);

/* Where a token's inputs go before a step. An input map leaves them as they are. */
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
