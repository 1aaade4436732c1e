#include "models/stage.h"

#include <math.h>
#include <string.h>

enum { MAX_LAYERS = 64, MAX_WINDOW = 1024 };

static Norm load_norm(const Loader *loader, const char *layer, const char *name, int width)
{
    const Cell *gain = load_cells(loader, name_format("%s.%s.weight", layer, name).text, width, 1);
    return (Norm){gain, load_cells(loader, name_format("%s.%s.bias", layer, name).text, width, 1)};
}

static void load_layer(Layer *layer, const Loader *loader, const char *name, int width)
{
    layer->attention_norm = load_norm(loader, name, "attention_norm", width);
    linear_load(&layer->qkv, loader, name_format("%s.qkv", name).text, width, 3 * width);
    linear_load(&layer->attention_out, loader, name_format("%s.attention_out", name).text, width,
                width);
    layer->feed_norm = load_norm(loader, name, "feed_norm", width);
    linear_load(&layer->feed_in, loader, name_format("%s.feed_in", name).text, width, 0);
    linear_load(&layer->feed_out, loader, name_format("%s.feed_out", name).text,
                layer->feed_in.outputs, width);
}

static int load_option(const Loader *loader, const char *stage, const char *key, int least,
                       int most)
{
    return load_integer_option(loader, name_format("%s.%s", stage, key).text, least, most);
}

static void load_options(Stage *stage, const Loader *loader, const char *name, int tokens)
{
    stage->layer_count = load_option(loader, name, "layers", 1, MAX_LAYERS);
    stage->block = load_option(loader, name, "block", 1, tokens);
    stage->window = load_option(loader, name, "window", stage->block, MAX_WINDOW);
    stage->rope.size = load_option(loader, name, "head_size", LANES, MAX_HEAD_SIZE);
    const double base = load_option(loader, name, "rope_base", 1, INT32_MAX);
    for (int i = 0; i < stage->rope.size / 2; i++)
        stage->rope.turns_per_token[i] = pow(base, -2.0 * i / stage->rope.size) / (2 * M_PI);
    const char *activation = load_text_option(loader, name_format("%s.activation", name).text);
    stage->math = arithmetic_find(loader->precision, activation);
    if (!stage->math)
        error_describe(loader->error, "stage %s cannot use the activation %s", name, activation);
}

void stage_load(Stage *stage, const Loader *loader, const char *name, int tokens, int inputs,
                int outputs)
{
    *stage = (Stage){.kernels = loader->kernels};
    load_options(stage, loader, name, tokens);
    linear_load(&stage->input, loader, name_format("%s.input", name).text, inputs, 0);
    stage->width = stage->input.outputs;
    if (stage->rope.size % LANES || stage->width % stage->rope.size || tokens % stage->block)
        error_describe(loader->error, "the heads or blocks of stage %s do not divide it evenly",
                       name);
    stage->layers = loader_alloc(loader, stage->layer_count, sizeof *stage->layers);
    for (int i = 0; stage->layers && i < stage->layer_count; i++)
        load_layer(&stage->layers[i], loader, name_format("%s.layers.%d", name, i).text,
                   stage->width);
    linear_load(&stage->output, loader, name_format("%s.output", name).text, stage->width, outputs);
}

static size_t widest_vector(const Stage *stage)
{
    int widest = stage->input.inputs > 3 * stage->width ? stage->input.inputs : 3 * stage->width;
    for (int i = 0; i < stage->layer_count; i++)
        if (stage->layers[i].feed_in.outputs > widest)
            widest = stage->layers[i].feed_in.outputs;
    return PADDED(widest);
}

void stage_state_init(StageState *state, const Stage *stage, int tokens, Arena *arena)
{
    const size_t cached = (size_t)stage->layer_count * stage->window * stage->width;
    const size_t step = tokens * sizeof(Cell);
    *state = (StageState){.stage = stage, .tokens = tokens};
    state->keys = arena_alloc(arena, cached, sizeof(Cell));
    state->values = arena_alloc(arena, cached, sizeof(Cell));
    state->in = arena_alloc(arena, PADDED(stage->input.inputs), step);
    state->out = arena_alloc(arena, PADDED(stage->output.outputs), step);
    state->residual = arena_alloc(arena, stage->width, step);
    state->branch = arena_alloc(arena, stage->width, step);
    state->wide = arena_alloc(arena, widest_vector(stage), step);
    state->scores = arena_alloc(arena, PADDED(stage->window), sizeof(Cell));
    state->narrow = arena_alloc(arena, widest_vector(stage), tokens * sizeof(int16_t));
}

/* `head` counts cells, so it goes up by the head size. */
static size_t cache_offset(const Stage *stage, int layer, int head)
{
    return ((size_t)layer * stage->width + head) * stage->window;
}

/* Rotates a token's query and key, and puts its key and value in place of the oldest. */
static void cache_token(StageState *state, int layer, int token)
{
    const Stage *stage = state->stage;
    const int width = stage->width, size = stage->rope.size;
    const int64_t position = state->position + token;
    Cell *qkv = state->wide + token * 3 * width;
    stage->math->rotate(stage->kernels, qkv, 2 * width, &stage->rope, position);
    for (int head = 0; head < width; head += size) {
        const size_t slot = cache_offset(stage, layer, head) + position % stage->window * size;
        memcpy(state->keys + slot, qkv + width + head, size * sizeof(Cell));
        memcpy(state->values + slot, qkv + 2 * width + head, size * sizeof(Cell));
    }
}

static void attend_token(StageState *state, int layer, int token, int slots)
{
    const Stage *stage = state->stage;
    for (int head = 0; head < stage->width; head += stage->rope.size) {
        const size_t offset = cache_offset(stage, layer, head);
        const HeadCache cache = {state->keys + offset, state->values + offset, slots,
                                 stage->rope.size};
        stage->math->attend(stage->kernels, state->branch + token * stage->width + head,
                            state->wide + token * 3 * stage->width + head, cache, state->scores);
    }
}

/* The cache is filled a block at a time, so it always holds exactly what a query may see. */
static void attend(StageState *state, int layer)
{
    const Stage *stage = state->stage;
    for (int start = 0; start < state->tokens; start += stage->block) {
        const int end = start + stage->block;
        const int64_t seen = state->position + end;
        for (int token = start; token < end; token++)
            cache_token(state, layer, token);
        for (int token = start; token < end; token++)
            attend_token(state, layer, token, seen < stage->window ? (int)seen : stage->window);
    }
}

static void normalise(StageState *state, const Norm *norm)
{
    const Stage *stage = state->stage;
    for (int at = 0; at < state->tokens * stage->width; at += stage->width)
        stage->math->norm(stage->kernels, state->branch + at, state->residual + at, norm,
                          stage->width);
}

static void run_layer(StageState *state, int index)
{
    const Stage *stage = state->stage;
    const Layer *layer = &stage->layers[index];
    const int tokens = state->tokens;

    normalise(state, &layer->attention_norm);
    linear_apply(&layer->qkv, state->wide, state->branch, tokens, state->narrow);
    attend(state, index);
    linear_apply(&layer->attention_out, state->wide, state->branch, tokens, state->narrow);
    stage->math->add(stage->kernels, state->residual, state->wide, tokens * stage->width);

    normalise(state, &layer->feed_norm);
    linear_apply(&layer->feed_in, state->wide, state->branch, tokens, state->narrow);
    stage->math->activate(stage->kernels, state->wide, tokens * PADDED(layer->feed_in.outputs));
    linear_apply(&layer->feed_out, state->branch, state->wide, tokens, state->narrow);
    stage->math->add(stage->kernels, state->residual, state->branch, tokens * stage->width);
}

void stage_step(StageState *state)
{
    const Stage *stage = state->stage;
    linear_apply(&stage->input, state->residual, state->in, state->tokens, state->narrow);
    for (int layer = 0; layer < stage->layer_count; layer++)
        run_layer(state, layer);
    linear_apply(&stage->output, state->out, state->residual, state->tokens, state->narrow);
    state->position += state->tokens;
}
