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

void patch_encoder_state_init(PatchEncoderState *state, const PatchEncoder *encoder, Arena *arena)
{
    stage_state_init(&state->patches, &encoder->patches, PATCHES, arena);
    stage_state_init(&state->frame, &encoder->frame, 1, arena);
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

/* In a pause the later codes are set to all ones, which cost almost no bits to range-code. */
static void thin_out_pause(const Prosody *prosody, uint16_t *codes)
{
    enum { PAUSE_DEPTH = 6, PAUSE_CODES = 6, ALL_ONES = (CODEBOOK_SIZE - 1) / (DIGIT_BASE - 1) };
    if (prosody->peak - prosody->level >= PAUSE_DEPTH)
        for (int code = PAUSE_CODES; code < CODEBOOKS; code++)
            codes[code] = ALL_ONES;
}

void patch_encoder_step(PatchEncoderState *state, uint16_t *codes, const Spectrogram *spectrogram,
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
    quantize_values(codes, &stage_output(&state->frame, 0)->real, state->feedback);
    thin_out_pause(&state->prosody, codes);
}
