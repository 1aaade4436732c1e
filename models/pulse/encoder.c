#include "models/pulse/encoder.h"

#include <string.h>

#include "models/nn/stage_loader.h"

enum {
    LATE_PATCHES = 2,
    PATCH_HOPS = FRAME_HOPS / 2,
    PATCH_SIZE = PATCH_HOPS * (MEL_BANDS + PERIODICITY_BANDS / 2),
};

void patch_encoder_load(PatchEncoder *encoder, const Loader *loader)
{
    stage_load(&encoder->patches, loader, "encoder.patches", PATCHES, PATCH_SIZE + PATCHES, 0);
    encoder->feedback = load_floats(loader, "encoder.rounder.feedback", VALUES, VALUES);
}

void patch_encoder_load_frame(PatchEncoder *encoder, const Loader *loader, const char *name)
{
    const int joined = (PATCHES + LATE_PATCHES) * encoder->patches.output.outputs;
    stage_load(&encoder->frame, loader, name, 1, joined + PROSODY_FEATURES, TARGETS);
}

void patch_encoder_state_init(PatchEncoderState *state, const PatchEncoder *encoder, int frames,
                              Arena *arena)
{
    stage_batch_init(&state->patches, &encoder->patches, PATCHES, frames, arena);
    stage_batch_init(&state->frame, &encoder->frame, 1, frames, arena);
    state->feedback = encoder->feedback;
    state->prosody = (Prosody){0};
}

static Cell *append(Cell *to, const void *from, int count)
{
    memcpy(to, from, count * sizeof *to);
    return to + count;
}

static void cut_patch(Cell *to, const Spectrogram *from, int patch)
{
    const int first_hop = patch / 2 * PATCH_HOPS, high = patch % 2;
    const int mel = MEL_BANDS / 2, wide = PERIODICITY_BANDS / 2;
    for (int hop = first_hop; hop < first_hop + PATCH_HOPS; hop++) {
        to = append(to, from->power[hop] + high * mel, mel);
        to = append(to, from->envelope[hop] + high * mel, mel);
        to = append(to, from->periodicity[hop] + high * wide, wide);
    }
    to[patch].real = 1;
}

/* A frame's token is its four patches, the previous frame's late two, and the prosody. */
static void join_patches(PatchEncoderState *state, int index, int previous, const Frame *frame)
{
    const int size = state->patches.stage->output.outputs;
    Cell *token = stage_input(&state->frame, index);
    Cell *end = append(token + PATCHES * size,
                       stage_input(&state->frame, previous) + (PATCHES - LATE_PATCHES) * size,
                       LATE_PATCHES * size);
    for (int patch = 0; patch < PATCHES; patch++)
        append(token + patch * size, stage_output(&state->patches, index * PATCHES + patch), size);
    prosody_next(&state->prosody, end, frame);
}

static void choose_codes(EncoderFrame *frame, const float *outputs, const float *feedback)
{
    memcpy(frame->embedding, outputs, sizeof frame->embedding);
    quantize_values(frame->codes, outputs, feedback);
    thin_out_pause(frame->codes, frame->depth);
}

void patch_encoder_step(PatchEncoderState *state, EncoderFrame *frames, int count)
{
    for (int token = 0; token < count * PATCHES; token++)
        cut_patch(stage_input(&state->patches, token), &frames[token / PATCHES].spectrogram,
                  token % PATCHES);
    state->patches.steps = count;
    stage_step(&state->patches);
    for (int i = 0; i < count; i++) {
        join_patches(state, i, (i ? i : state->frame.steps) - 1, &frames[i].prosody);
        frames[i].depth = state->prosody.peak - state->prosody.level;
    }
    state->frame.steps = count;
    stage_step(&state->frame);
    for (int i = 0; i < count; i++)
        choose_codes(&frames[i], &stage_output(&state->frame, i)->real, state->feedback);
}
