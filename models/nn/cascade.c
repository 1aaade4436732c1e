#include "models/nn/cascade.h"

#include <string.h>

void cascade_state_init(CascadeState *state, const Cascade *cascade, Arena *arena)
{
    cascade_batch_init(state, cascade, 1, arena);
}

void cascade_batch_init(CascadeState *state, const Cascade *cascade, int frames, Arena *arena)
{
    state->cascade = cascade;
    for (int i = 0; i < CASCADE_STAGES; i++)
        stage_batch_init(&state->stages[i], &cascade->stages[i], cascade->tokens[i], frames, arena);
}

void cascade_set_frames(CascadeState *state, int frames)
{
    for (int i = 0; i < CASCADE_STAGES; i++)
        state->stages[i].steps = frames;
}

static Tokens inputs_of(const StageState *state)
{
    return (Tokens){state->in, stage_tokens(state), PADDED(state->stage->input.inputs)};
}

static Tokens outputs_of(const StageState *state)
{
    return (Tokens){state->out, stage_tokens(state), PADDED(state->stage->output.outputs)};
}

Tokens cascade_inputs(const CascadeState *state)
{
    return inputs_of(&state->stages[0]);
}

Tokens cascade_outputs(const CascadeState *state)
{
    return outputs_of(&state->stages[CASCADE_STAGES - 1]);
}

void cascade_regroup(const Cascade *cascade, Tokens to, Tokens from, int values)
{
    const bool splitting = to.count > from.count;
    const Tokens shorter = splitting ? to : from, longer = splitting ? from : to;
    const int factor = shorter.count / longer.count, size = values / shorter.count;
    const int step = cascade->interleaved ? factor : 1;
    for (int token = 0; token < shorter.count; token++) {
        Cell *part = shorter.cells + token * shorter.stride;
        Cell *whole = longer.cells + token / factor * longer.stride +
                      token % factor * (cascade->interleaved ? 1 : size);
        if (step == 1) {
            memcpy(splitting ? part : whole, splitting ? whole : part, size * sizeof *part);
            continue;
        }
        for (int i = 0; splitting && i < size; i++)
            part[i] = whole[i * step];
        for (int i = 0; !splitting && i < size; i++)
            whole[i * step] = part[i];
    }
}

void cascade_step(CascadeState *state)
{
    stage_step(&state->stages[0]);
    for (StageState *before = state->stages; before < state->stages + CASCADE_STAGES - 1;
         before++) {
        cascade_regroup(state->cascade, inputs_of(before + 1), outputs_of(before),
                        stage_tokens(before) * before->stage->output.outputs);
        stage_step(before + 1);
    }
}
