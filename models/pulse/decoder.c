#include "models/pulse/decoder.h"

#include <string.h>

#include "dsp/kernels/fixed.h"
#include "models/nn/stage_loader.h"

enum {
    LAST = CASCADE_STAGES - 1,
    FRAME_FEATURES = 2 * VALUES + VALUE_CODES + 1 + PROSODY_FEATURES,
    PITCH_OCTAVES = 4,
};

void staged_decoder_load(Cascade *decoder, const Loader *loader, int controls)
{
    int inputs = FRAME_FEATURES;
    *decoder = (Cascade){.tokens = {1, 2, 4, FRAME_HOPS}};
    for (int i = 0; i < LAST; i++) {
        Stage *stage = &decoder->stages[i];
        stage_load(stage, loader, name_format("decoder.stages.%d", i).text, decoder->tokens[i],
                   inputs, 0);
        if (stage->output.outputs % 2)
            error_describe(loader->error, "the outputs of decoder stage %d do not split in two", i);
        inputs = stage->output.outputs / 2;
    }
    stage_load(&decoder->stages[LAST], loader, name_format("decoder.stages.%d", LAST).text,
               FRAME_HOPS, inputs + 2 * PITCH_OCTAVES, controls);
}

void staged_decoder_state_init(StagedDecoderState *state, const Cascade *decoder, int frames,
                               Arena *arena)
{
    cascade_batch_init(&state->cascade, decoder, frames, arena);
    state->prosody = (Prosody){0};
}

/*
 * Builds the input: the frame's values, half the previous frame's, flags for absent codes and for
 * loss, and the prosody.
 */
static void describe_frame(StagedDecoderState *state, Cell *token, const Cell *previous,
                           const Frame *frame)
{
    for (int i = 0; i < VALUES; i++) {
        token[VALUES + i].real = 0.5f * previous[i].real;
        token[i].real = fixed_to_float(frame->values[i]);
    }
    Cell *flag = token + 2 * VALUES;
    for (int code = PROSODY_CODES; code < CODEBOOKS; code++)
        flag++->real = code >= frame->codebooks ? 1 : 0;
    flag++->real = frame->lost ? 1 : 0;
    prosody_next(&state->prosody, flag, frame);
}

/* The last stage is told each hop's pitch, so that it knows where the harmonics fall. */
static void describe_pitch(StageState *last, int first, const Frame *frame)
{
    float angles[FRAME_HOPS][PITCH_OCTAVES], sines[FRAME_HOPS][PITCH_OCTAVES],
        cosines[FRAME_HOPS][PITCH_OCTAVES];
    for (int hop = 0; hop < FRAME_HOPS; hop++)
        for (int i = 0; i < PITCH_OCTAVES; i++)
            angles[hop][i] = fixed_to_float(frame->pitch[hop] * (1 << i));
    last->stage->engine->kernels.sincos((float *)sines, (float *)cosines, (float *)angles,
                                        FRAME_HOPS * PITCH_OCTAVES);
    for (int hop = 0; hop < FRAME_HOPS; hop++) {
        Cell *waves =
            stage_input(last, first + hop) + last->stage->input.inputs - 2 * PITCH_OCTAVES;
        memcpy(waves, sines[hop], sizeof sines[hop]);
        memcpy(waves + PITCH_OCTAVES, cosines[hop], sizeof cosines[hop]);
    }
}

void staged_decoder_step(StagedDecoderState *state, Hop *hops, const Frame *frames, int count)
{
    StageState *first = &state->cascade.stages[0], *last = &state->cascade.stages[LAST];
    for (int i = 0; i < count; i++) {
        describe_frame(state, stage_input(first, i), stage_input(first, (i ? i : first->steps) - 1),
                       &frames[i]);
        describe_pitch(last, i * FRAME_HOPS, &frames[i]);
    }
    cascade_set_frames(&state->cascade, count);
    cascade_step(&state->cascade);
    for (int hop = 0; hop < count * FRAME_HOPS; hop++)
        memcpy(hops[hop].controls, stage_output(last, hop),
               last->stage->output.outputs * sizeof(float));
}
