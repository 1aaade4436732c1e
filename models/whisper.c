#include "models/whisper.h"

#include <math.h>
#include <string.h>

#include "models/nn/attention.h"
#include "models/nn/stage_loader.h"

enum { TAPS = 3, CONVOLVED_AT_ONCE = 96, STEP_TOKENS = 32, MAX_WHISPER_WIDTH = 2048 };

static void load_stage(Stage *stage, const Loader *loader, const char *side, StagePlan plan)
{
    static const StageNames names = {
        .layers = "layers",
        .final_norm = "layer_norm",
        .mix_norm = "self_attn_layer_norm",
        .qkv = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
        .attention_out = "self_attn.out_proj",
        .source_norm = "encoder_attn_layer_norm",
        .source_qkv = {"encoder_attn.q_proj", "encoder_attn.k_proj", "encoder_attn.v_proj"},
        .source_out = "encoder_attn.out_proj",
        .feed_norm = "final_layer_norm",
        .feed_in = {"fc1"},
        .feed_out = "fc2"};
    plan.layers = load_integer_option(loader, name_format("%s_layers", side).text, 1, MAX_LAYERS);
    plan.feed_width =
        load_integer_option(loader, name_format("%s_ffn_dim", side).text, 1, MAX_WIDTH);
    plan.head_size =
        load_head_size(loader, name_format("%s_attention_heads", side).text, plan.width);
    plan.rope_base = 1;
    plan.epsilon = 1e-5f;
    plan.narrow_caches = true;
    stage_load_planned(stage, loader, name_format("model.%s", side).text, &names, &plan);
}

void whisper_load(Whisper *model, const Loader *loader)
{
    const int width = load_integer_option(loader, "d_model", 1, MAX_WHISPER_WIDTH);
    expect_option(loader, "activation_function", "\"gelu\"");
    expect_option(loader, "scale_embedding", "false");
    model->bands = load_integer_option(loader, "num_mel_bins", 1, MAX_MEL_BANDS);
    linear_load(&model->convolutions[0], loader, "model.encoder.conv1", TAPS * model->bands, width);
    linear_load(&model->convolutions[1], loader, "model.encoder.conv2", TAPS * width, width);
    model->audio_positions =
        load_floats(loader, "model.encoder.embed_positions.weight", WHISPER_POSITIONS, width);
    model->text_positions =
        load_floats(loader, "model.decoder.embed_positions.weight", WHISPER_CONTEXT, width);
    load_stage(&model->encoder, loader, "encoder",
               (StagePlan){.tokens = WHISPER_POSITIONS,
                           .width = width,
                           .window = {WHISPER_POSITIONS, WHISPER_POSITIONS, false}});
    load_stage(&model->decoder, loader, "decoder",
               (StagePlan){.tokens = STEP_TOKENS,
                           .width = width,
                           .window = {WHISPER_CONTEXT, 1, false},
                           .source_length = WHISPER_POSITIONS});
    linear_load_table(&model->head, loader, "model.decoder.embed_tokens", width,
                      load_integer_option(loader, "vocab_size", 1, MAX_ROWS));
}

void whisper_state_init(WhisperState *state, const Whisper *model, Arena *arena)
{
    const int width = model->encoder.width;
    const size_t taps =
        (size_t)CONVOLVED_AT_ONCE * PADDED(TAPS * (width > model->bands ? width : model->bands));
    state->model = model;
    stage_state_init(&state->encoder, &model->encoder, WHISPER_POSITIONS, arena);
    stage_state_init(&state->decoder, &model->decoder, STEP_TOKENS, arena);
    state->taps = arena_alloc(arena, taps, sizeof(Cell));
    state->narrow = arena_alloc(arena, taps, sizeof *state->narrow);
    state->convolved = arena_alloc(arena, (size_t)2 * WHISPER_POSITIONS * width, sizeof(Cell));
    state->logits = arena_alloc(arena, PADDED(model->head.outputs), sizeof(Cell));
    const size_t head_size = model->decoder.rope.size;
    state->keys = arena_alloc(arena, PADDED(WHISPER_POSITIONS) * head_size, sizeof(float));
    state->queries = arena_alloc(arena, WHISPER_CONTEXT * head_size, sizeof(float));
    for (int layer = 0; layer < model->decoder.layer_count; layer++)
        state->decoder.source_queries[layer] =
            arena_alloc(arena, (size_t)WHISPER_CONTEXT * width, sizeof(Cell));
}

/* A convolution of width 3: output i reads input `stride` * i and its two neighbours. */
static void convolve(WhisperState *state, const Linear *kernel, Cell *out, const float *in,
                     int length, int stride)
{
    const int channels = kernel->inputs / TAPS, size = PADDED(kernel->inputs),
              outputs = length / stride;
    for (int first = 0, count; first < outputs; first += count, out += count * kernel->outputs) {
        count = outputs - first < CONVOLVED_AT_ONCE ? outputs - first : CONVOLVED_AT_ONCE;
        memset(state->taps, 0, (size_t)count * size * sizeof(Cell));
        for (int i = 0; i < count * TAPS; i++) {
            const int place = (first + i / TAPS) * stride + i % TAPS - 1;
            Cell *taps = state->taps + i / TAPS * size + i % TAPS;
            for (int channel = 0; place >= 0 && place < length && channel < channels; channel++)
                taps[channel * TAPS].real = in[place * channels + channel];
        }
        linear_apply(kernel, out, state->taps, count, state->narrow);
        kernel->engine->kernels.gelu(&out->real, count * kernel->outputs);
    }
}

static void add_positions(StageState *state, const float *table)
{
    const Stage *stage = state->stage;
    stage->math->add(&stage->engine->kernels, stage_input(state, 0),
                     (const Cell *)table + state->position * stage->width,
                     state->tokens * stage->width);
}

void whisper_encode(WhisperState *state, const float *features, int positions, Stopper stopper)
{
    const Whisper *model = state->model;
    StageState *encoder = &state->encoder;
    convolve(state, &model->convolutions[0], state->convolved, features, 2 * positions, 1);
    convolve(state, &model->convolutions[1], stage_input(encoder, 0), &state->convolved->real,
             2 * positions, 2);
    stage_reset(encoder);
    encoder->tokens = positions;
    encoder->stopper = stopper;
    add_positions(encoder, model->audio_positions);
    stage_step(encoder);
    if (!should_stop(stopper))
        remember_source(&state->decoder, stage_output(encoder, 0), positions, STEP_TOKENS);
}

float *whisper_decode(WhisperState *state, int kept, const int32_t *tokens, int count)
{
    const Whisper *model = state->model;
    StageState *decoder = &state->decoder;
    for (decoder->position = kept; count > 0; count -= decoder->tokens, tokens += decoder->tokens) {
        decoder->tokens = count < STEP_TOKENS ? count : STEP_TOKENS;
        for (int i = 0; i < decoder->tokens; i++)
            linear_read_row(&model->head, stage_input(decoder, i), tokens[i]);
        add_positions(decoder, model->text_positions);
        stage_step(decoder);
    }
    linear_apply(&model->head, state->logits, stage_output(decoder, decoder->tokens - 1), 1,
                 state->narrow);
    return &state->logits->real;
}

void whisper_attention(WhisperState *state, WhisperHead head, int first, int count, int positions,
                       float *scores)
{
    const Stage *stage = &state->model->decoder;
    const int size = stage->rope.size, columns = PADDED(positions);
    const float scale = 1 / sqrtf((float)size);
    const Cell *query =
        state->decoder.source_queries[head.layer] + first * stage->width + head.head * size;
    for (int token = 0; token < count; token++, query += stage->width)
        for (int i = 0; i < size; i++)
            state->queries[token * size + i] = query[i].real * scale;
    read_source_keys(&state->decoder, head.layer, head.head, state->keys);
    stage->engine->kernels.matmul_f32(scores, state->queries, state->keys,
                                      (ProductShape){count, columns, size, columns});
}
