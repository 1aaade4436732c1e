#include "models/language_model.h"

#include <jansson.h>
#include <string.h>

#include "dsp/random.h"
#include "models/nn/stage_loader.h"

#define EMBEDDING "model.embed_tokens"

static const StageNames lfm2_names = {
    .layers = "layers",
    .final_norm = "embedding_norm",
    .mix_norm = "operator_norm",
    .qkv = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
    .query_norm = "self_attn.q_layernorm",
    .key_norm = "self_attn.k_layernorm",
    .attention_out = "self_attn.out_proj",
    .convolution_in = "conv.in_proj",
    .taps = "conv.conv",
    .convolution_out = "conv.out_proj",
    .feed_norm = "ffn_norm",
    .feed_in = {"feed_forward.w1", "feed_forward.w3"},
    .feed_out = "feed_forward.w2",
    .rms_norms = true};

static const StageNames llama_names = {
    .layers = "layers",
    .final_norm = "norm",
    .mix_norm = "input_layernorm",
    .qkv = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
    .attention_out = "self_attn.o_proj",
    .feed_norm = "post_attention_layernorm",
    .feed_in = {"mlp.gate_proj", "mlp.up_proj"},
    .feed_out = "mlp.down_proj",
    .rms_norms = true};

/* Revisions of one model spell some options differently. */
static const char *spelling(const Loader *loader, const char *usual, const char *other)
{
    return !find_option(loader, usual) && find_option(loader, other) ? other : usual;
}

static int load_lfm2_feed_width(const Loader *loader)
{
    int width = load_integer_option(loader, spelling(loader, "block_ff_dim", "intermediate_size"),
                                    2, MAX_WIDTH);
    if (json_is_false(find_option(loader, "block_auto_adjust_ff_dim")) ||
        !find_option(loader, "block_multiple_of"))
        return width;
    const int multiple = load_integer_option(loader, "block_multiple_of", 1, MAX_WIDTH);
    width = 2 * width / 3;
    if (find_option(loader, "block_ffn_dim_multiplier"))
        width = (int)(width * load_real_option(loader, "block_ffn_dim_multiplier", 0, 16));
    return (width > 0 ? width + multiple - 1 : multiple) / multiple * multiple;
}

static uint64_t load_convolutions(const Loader *loader, int layers)
{
    const json_t *types = find_option(loader, "layer_types");
    const json_t *places = find_option(loader, "full_attn_idxs");
    uint64_t convolutions = !types && places ? UINT64_MAX : 0;
    for (int i = 0; types && i < layers; i++) {
        const char *type = json_string_value(json_array_get(types, i));
        if (type && strcmp(type, "conv") == 0)
            convolutions |= (uint64_t)1 << i;
        else if (!type || strcmp(type, "full_attention") != 0)
            error_describe(loader->error, "layer %d is neither conv nor full_attention", i);
    }
    for (size_t i = 0; !types && i < json_array_size(places); i++)
        convolutions &= ~((uint64_t)1 << (json_integer_value(json_array_get(places, i)) & 63));
    return convolutions;
}

static double load_rope_base(const Loader *loader)
{
    expect_option(loader, "rope_scaling", "null");
    expect_option(loader, "rope_interleaved", "false");
    if (!find_option(loader, "rope_parameters"))
        return load_real_option(loader, "rope_theta", 1, 1e12);
    const Loader rope = loader_within(loader, "rope_parameters", 0);
    expect_option(&rope, "rope_type", "\"default\"");
    return load_real_option(&rope, "rope_theta", 1, 1e12);
}

int language_model_layers(const Loader *loader)
{
    return load_integer_option(loader, "num_hidden_layers", 1, MAX_LAYERS);
}

bool language_model_is_whole(const Checkpoint *file)
{
    return !json_is_true(json_object_get(file->options, "is_tail"));
}

static StagePlan load_plan(const Loader *loader, bool lfm2)
{
    StagePlan plan = {
        .tokens = LM_STEP_TOKENS, .rope = ROPE_HALVES, .activation = ACTIVATION_SWIGLU};
    expect_option(loader, "hidden_act", "\"silu\"");
    expect_option(loader, "conv_bias", "false");
    plan.layers = language_model_layers(loader);
    plan.width =
        load_integer_option(loader, spelling(loader, "hidden_size", "block_dim"), 1, MAX_WIDTH);
    const char *heads = spelling(loader, "num_attention_heads", "num_heads");
    plan.head_size = load_head_size(loader, heads, plan.width);
    plan.key_heads = load_integer_option(loader, spelling(loader, "num_key_value_heads", heads), 1,
                                         plan.width / plan.head_size);
    plan.epsilon =
        (float)load_real_option(loader, spelling(loader, "norm_eps", "rms_norm_eps"), 1e-12, 1);
    plan.rope_base = load_rope_base(loader);
    plan.feed_width = lfm2 ? load_lfm2_feed_width(loader)
                           : load_integer_option(loader, "intermediate_size", 1, MAX_WIDTH);
    plan.convolutions = lfm2 ? load_convolutions(loader, plan.layers) : 0;
    const int context = load_integer_option(loader, "max_position_embeddings", 1, INT32_MAX);
    plan.window = (Window){context < MAX_CONTEXT ? context : MAX_CONTEXT, 1, false};
    return plan;
}

/* A Core ML bundle has its own rounded RoPE tables, in which each row repeats its first half. */
static const Cell *load_rope_table(const Loader *loader, int positions, int size)
{
    float *cosines = load_floats(loader, "model.rotary.cos", positions, size);
    const float *sines = load_floats(loader, "model.rotary.sin", positions, size);
    for (int at = 0; sines && at < positions * size; at += size)
        memcpy(cosines + at + size / 2, sines + at, size / 2 * sizeof *sines);
    return (Cell *)cosines;
}

void language_model_load(LanguageModel *model, const Loader *loader, int first_layer)
{
    const bool lfm2 = checkpoint_is(loader->file, TYPE_LFM2);
    StagePlan plan = load_plan(loader, lfm2);
    plan.first_layer = first_layer;
    if (first_layer >= plan.layers)
        error_describe(loader->error, "there is no layer %d: the last is %d", first_layer,
                       plan.layers - 1);
    const int vocabulary = load_integer_option(loader, "vocab_size", 1, MAX_ROWS);
    *model = (LanguageModel){.context = plan.window.length};
    if (loader_failed(loader))
        return;
    stage_load_planned(&model->stage, loader, "model", lfm2 ? &lfm2_names : &llama_names, &plan);
    if (checkpoint_has(loader->file, "model.rotary.cos"))
        model->stage.rope.table = load_rope_table(loader, model->context, plan.head_size);
    const json_t *tie =
        find_option(loader, spelling(loader, "tie_embedding", "tie_word_embeddings"));
    const bool tied = !checkpoint_has(loader->file, "lm_head.weight") && !json_is_false(tie);
    linear_load_table(&model->head, loader, tied ? EMBEDDING : "lm_head", plan.width, vocabulary);
    if (first_layer > 0 || !language_model_is_whole(loader->file))
        return;
    if (tied)
        model->embedding = model->head;
    else
        linear_load_table(&model->embedding, loader, EMBEDDING, plan.width, vocabulary);
}

void language_state_init(LanguageState *state, const LanguageModel *model, Arena *arena)
{
    state->model = model;
    stage_state_init(&state->stage, &model->stage, LM_STEP_TOKENS, arena);
    state->logits = arena_alloc(arena, PADDED(model->head.outputs), LM_STEP_TOKENS * sizeof(Cell));
    state->digests = arena_alloc(arena, model->context + 1, sizeof *state->digests);
}

void language_read_hidden(LanguageState *state, int count)
{
    state->stage.tokens = count;
    stage_step(&state->stage);
}

void language_read(LanguageState *state, const int32_t *tokens, int count)
{
    for (int step; count > 0; count -= step, tokens += step) {
        uint64_t *digest = state->digests + state->stage.position;
        step = count < LM_STEP_TOKENS ? count : LM_STEP_TOKENS;
        for (int i = 0; i < step; i++) {
            linear_read_row(&state->model->embedding, stage_input(&state->stage, i), tokens[i]);
            digest[i + 1] = random_next(&(uint64_t){digest[i] + (uint64_t)tokens[i]});
        }
        language_read_hidden(state, step);
    }
}

float *language_logits(LanguageState *state, int count)
{
    StageState *stage = &state->stage;
    linear_apply(&state->model->head, state->logits, stage_output(stage, stage->tokens - count),
                 count, stage->narrow);
    return &state->logits->real;
}

static size_t history_bytes(const LanguageModel *model)
{
    return stage_history_size(&model->stage) * sizeof(float);
}

void bookmark_init(Bookmark *bookmark, const LanguageModel *model, Arena *arena)
{
    *bookmark = (Bookmark){.history = arena_alloc(arena, history_bytes(model), 1)};
}

void language_save(const LanguageState *state, Bookmark *bookmark)
{
    bookmark->position = state->stage.position;
    bookmark->digest = state->digests[bookmark->position];
    memcpy(bookmark->history, state->stage.history, history_bytes(state->model));
}

bool language_restore(LanguageState *state, const Bookmark *bookmark)
{
    if (bookmark->position > state->stage.position ||
        state->digests[bookmark->position] != bookmark->digest)
        return false;
    state->stage.position = bookmark->position;
    memcpy(state->stage.history, bookmark->history, history_bytes(state->model));
    return true;
}
