#include "models/patch_encoder.h"

#include <string.h>

#include "models/stage_loader.h"

enum {
    LATE_PATCHES = 2,
    PATCH_HOPS = FRAME_HOPS / 2,
    PATCH_SIZE = PATCH_HOPS * (MEL_BANDS + PERIODICITY_BANDS / 2),
};

void patch_encoder_load(PatchEncoder *encoder, const Loader *loader)
{
    stage_load(&encoder->patches, loader, "encoder.patches", PATCHES, PATCH_SIZE + PATCHES, 0);
    const int joined = (PATCHES + LATE_PATCHES) * encoder->patches.output.outputs;
    stage_load(&encoder->frame, loader, "encoder.frame", 1, joined + PROSODY_FEATURES, VALUES);
}

void patch_encoder_state_init(PatchEncoderState *state, const PatchEncoder *encoder, Arena *arena)
{
    stage_state_init(&state->patches, &encoder->patches, PATCHES, arena);
    stage_state_init(&state->frame, &encoder->frame, 1, arena);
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

const float *patch_encoder_step(PatchEncoderState *state, const Spectrogram *spectrogram,
                                const Frame *frame)
{
    for (int patch = 0; patch < PATCHES; patch++)
        cut_patch(stage_input(&state->patches, patch), spectrogram, patch);
    stage_step(&state->patches);

    /* The frame's token is its four patches, the previous frame's late two, and the prosody. */
    const int size = state->patches.stage->output.outputs;
    Cell *token = stage_input(&state->frame, 0);
    Cell *end = append(token + PATCHES * size, token + (PATCHES - LATE_PATCHES) * size,
                       LATE_PATCHES * size);
    for (int patch = 0; patch < PATCHES; patch++)
        append(token + patch * size, stage_output(&state->patches, patch), size);
    prosody_next(&state->prosody, end, frame);
    stage_step(&state->frame);
    return &stage_output(&state->frame, 0)->real;
}
