#include "models/nn/stage.h"

#include <string.h>

#include "models/nn/attention.h"

enum { PAST_TAPS = CONVOLUTION_TAPS - 1 };

static size_t widest_vector(const Stage *stage)
{
    int widest = stage->input.inputs > 3 * stage->width ? stage->input.inputs : 3 * stage->width;
    for (int i = 0; i < stage->layer_count; i++)
        if (stage->layers[i].feed_in.outputs > widest)
            widest = stage->layers[i].feed_in.outputs;
    return PADDED(widest);
}

size_t stage_history_size(const Stage *stage)
{
    for (int i = 0; i < stage->layer_count; i++)
        if (stage->layers[i].taps)
            return (size_t)stage->layer_count * PAST_TAPS * stage->width;
    return 0;
}

void stage_state_init(StageState *state, const Stage *stage, int tokens, Arena *arena)
{
    stage_batch_init(state, stage, tokens, 1, arena);
}

void stage_batch_init(StageState *state, const Stage *stage, int tokens, int steps, Arena *arena)
{
    const size_t step = sizeof(Cell) * tokens * steps;
    *state = (StageState){.stage = stage, .tokens = tokens, .steps = steps};
    attention_state_init(state, arena);
    state->history = arena_alloc(arena, stage_history_size(stage), sizeof *state->history);
    state->residual = arena_alloc(arena, stage->width, step);
    state->branch = arena_alloc(arena, stage->width, step);
    state->wide = arena_alloc(arena, widest_vector(stage), step);
    state->turns = arena_alloc(arena, stage->rope.size, step);
    state->narrow = arena_alloc(arena, widest_vector(stage), sizeof(int16_t) * tokens * steps);
    state->in = stage->input.weights ? arena_alloc(arena, PADDED(stage->input.inputs), step)
                                     : state->residual;
    state->out = stage->output.weights ? arena_alloc(arena, PADDED(stage->output.outputs), step)
                                       : state->residual;
}

void stage_reset(StageState *state)
{
    state->position = 0;
    memset(state->history, 0, stage_history_size(state->stage) * sizeof *state->history);
}

static void convolve(StageState *state, int layer)
{
    const int width = state->stage->width;
    const float *taps = state->stage->layers[layer].taps;
    float *older = state->history + (size_t)layer * PAST_TAPS * width, *old = older + width;
    for (int token = 0; token < stage_tokens(state); token++) {
        const Cell *in_gate = state->wide + token * 3 * width, *out_gate = in_gate + width,
                   *signal = out_gate + width;
        Cell *out = state->branch + token * width;
        for (int i = 0; i < width; i++) {
            const float *tap = taps + CONVOLUTION_TAPS * i, now = in_gate[i].real * signal[i].real;
            out[i].real = out_gate[i].real * (tap[0] * older[i] + tap[1] * old[i] + tap[2] * now);
            older[i] = old[i];
            old[i] = now;
        }
    }
}

/* Leaves `size` cells for each token. SwiGLU starts with twice as many. */
static void activate(StageState *state, int size)
{
    const Kernels *kernels = &state->stage->engine->kernels;
    float *x = &state->wide->real;
    switch (state->stage->activation) {
    case ACTIVATION_GELU:
        kernels->gelu(x, stage_tokens(state) * size);
        break;
    case ACTIVATION_GELU_TANH:
        kernels->gelu_tanh(x, stage_tokens(state) * size);
        break;
    case ACTIVATION_SWIGLU:
        for (int at = 0; at < stage_tokens(state) * size; at += size)
            kernels->swiglu(x + at, x + 2 * at, x + 2 * at + size, size);
        break;
    case ACTIVATION_RELU:
        kernels->fixed.relu(&state->wide->fixed, stage_tokens(state) * size);
        break;
    }
}

static void normalise(StageState *state, Cell *out, const Norm *norm)
{
    const Stage *stage = state->stage;
    for (int at = 0; at < stage_tokens(state) * stage->width; at += stage->width)
        stage->math->norm(&stage->engine->kernels, out + at, state->residual + at, norm,
                          stage->width);
}

static void run_layer(StageState *state, int index, const Cell *turns)
{
    const Stage *stage = state->stage;
    const Layer *layer = &stage->layers[index];
    const Kernels *kernels = &stage->engine->kernels;
    const int tokens = stage_tokens(state);

    normalise(state, state->branch, &layer->mix_norm);
    linear_apply(&layer->mix_in, state->wide, state->branch, tokens, state->narrow);
    if (layer->taps)
        convolve(state, index);
    else
        attend(state, index, turns);
    linear_apply(&layer->mix_out, state->wide, state->branch, tokens, state->narrow);
    stage->math->add(kernels, state->residual, state->wide, tokens * stage->width);

    if (stage->source_length) {
        normalise(state, state->branch, &layer->source_norm);
        linear_apply(&layer->source_query, state->wide, state->branch, tokens, state->narrow);
        attend_to_source(state, index);
        linear_apply(&layer->source_out, state->wide, state->branch, tokens, state->narrow);
        stage->math->add(kernels, state->residual, state->wide, tokens * stage->width);
    }

    normalise(state, state->branch, &layer->feed_norm);
    linear_apply(&layer->feed_in, state->wide, state->branch, tokens, state->narrow);
    activate(state, PADDED(layer->feed_out.inputs));
    linear_apply(&layer->feed_out, state->branch, state->wide, tokens, state->narrow);
    stage->math->add(kernels, state->residual, state->branch, tokens * stage->width);
}

void stage_step(StageState *state)
{
    const Stage *stage = state->stage;
    const Cell *turns = rope_turns(&stage->rope, &stage->engine->kernels, state->turns,
                                   state->position, stage_tokens(state));
    if (stage->input.weights)
        linear_apply(&stage->input, state->residual, state->in, stage_tokens(state), state->narrow);
    for (int layer = 0; layer < stage->layer_count && !should_stop(state->stopper); layer++)
        run_layer(state, layer, turns);
    if (stage->final_norm.gain)
        normalise(state, state->residual, &stage->final_norm);
    if (stage->output.weights)
        linear_apply(&stage->output, state->out, state->residual, stage_tokens(state),
                     state->narrow);
    state->position += stage_tokens(state);
}
