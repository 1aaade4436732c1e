#include "models/import/coreml/clip_encoder.h"

#include <math.h>
#include <string.h>

#include "models/nn/stage_loader.h"

enum { MAX_SIDE = 4096, MAX_PATCH_SIDE = 64, MAX_PATCHES = 1024 };

static void load_stage(ClipEncoder *encoder, const Loader *loader)
{
    static const StageNames names = {.layers = "transformer",
                                     .final_norm = "final_norm",
                                     .mix_norm = "norm1",
                                     .qkv = {"attn.query", "attn.key", "attn.value"},
                                     .attention_out = "attn.out_proj",
                                     .feed_norm = "norm2",
                                     .feed_in = {"mlp.c_fc"},
                                     .feed_out = "mlp.c_proj",
                                     .biases = true};
    StagePlan plan = {.tokens = encoder->patches,
                      .window = {encoder->patches, encoder->patches, false},
                      .rope_base = 1,
                      .epsilon = 1e-5f};
    plan.width = load_integer_option(loader, "width", 1, MAX_WIDTH);
    plan.layers = load_integer_option(loader, "layers", 1, MAX_LAYERS);
    plan.head_size = load_head_size(loader, "heads", plan.width);
    stage_load_planned(&encoder->stage, loader, "embedding", &names, &plan);
}

void clip_encoder_load(ClipEncoder *encoder, const Loader *loader)
{
    encoder->patch_frames = load_integer_option(loader, "patch_frames", 1, MAX_PATCH_SIDE);
    encoder->patch_bands = load_integer_option(loader, "patch_bands", 1, MAX_PATCH_SIDE);
    encoder->frames = load_integer_option(loader, "frames", encoder->patch_frames, MAX_SIDE);
    encoder->bands = load_integer_option(loader, "bands", encoder->patch_bands, MAX_SIDE);
    encoder->patches =
        encoder->frames / encoder->patch_frames * (encoder->bands / encoder->patch_bands);
    if (encoder->patches > MAX_PATCHES)
        error_describe(loader->error, "there are more than %d patches", MAX_PATCHES);
    load_stage(encoder, loader);
    const int width = encoder->stage.width;
    linear_load(&encoder->embedding, loader, "embedding.patch_embed.proj",
                encoder->patch_frames * encoder->patch_bands, width);
    encoder->positions = load_floats(loader, "embedding.positions", width, encoder->patches);
    linear_load(&encoder->projection, loader, "audio_projs.0", width, 0);
}

void clip_encoder_state_init(ClipEncoderState *state, const ClipEncoder *encoder, Arena *arena)
{
    const size_t inputs = (size_t)encoder->patches * PADDED(encoder->embedding.inputs);
    state->encoder = encoder;
    stage_state_init(&state->stage, &encoder->stage, encoder->patches, arena);
    state->patches = arena_alloc(arena, inputs, sizeof(Cell));
    state->narrow = arena_alloc(arena, inputs, sizeof *state->narrow);
    state->mean = arena_alloc(arena, encoder->stage.width, sizeof(Cell));
    state->result = arena_alloc(arena, PADDED(encoder->projection.outputs), sizeof(Cell));
}

static void embed_patches(ClipEncoderState *state, const float *spectrogram)
{
    const ClipEncoder *encoder = state->encoder;
    const int across = encoder->bands / encoder->patch_bands, bands = encoder->patch_bands;
    for (int patch = 0; patch < encoder->patches; patch++) {
        Cell *to = state->patches + patch * PADDED(encoder->embedding.inputs);
        const float *from = spectrogram + patch / across * encoder->patch_frames * encoder->bands +
                            patch % across * bands;
        for (int frame = 0; frame < encoder->patch_frames; frame++)
            memcpy(to + frame * bands, from + frame * encoder->bands, bands * sizeof *to);
    }
    linear_apply(&encoder->embedding, stage_input(&state->stage, 0), state->patches,
                 encoder->patches, state->narrow);
    for (int patch = 0; patch < encoder->patches; patch++)
        for (int i = 0; i < encoder->stage.width; i++)
            stage_input(&state->stage, patch)[i].real +=
                encoder->positions[i * encoder->patches + patch];
}

const float *clip_encode(ClipEncoderState *state, const float *spectrogram)
{
    const ClipEncoder *encoder = state->encoder;
    embed_patches(state, spectrogram);
    stage_reset(&state->stage);
    stage_step(&state->stage);

    memset(state->mean, 0, encoder->stage.width * sizeof(Cell));
    for (int patch = 0; patch < encoder->patches; patch++)
        for (int i = 0; i < encoder->stage.width; i++)
            state->mean[i].real +=
                stage_output(&state->stage, patch)[i].real / (float)encoder->patches;
    linear_apply(&encoder->projection, state->result, state->mean, 1, state->stage.narrow);

    float *result = &state->result->real, squares = 0;
    for (int i = 0; i < encoder->projection.outputs; i++)
        squares += result[i] * result[i];
    for (int i = 0; squares > 0 && i < encoder->projection.outputs; i++)
        result[i] /= sqrtf(squares);
    return result;
}
