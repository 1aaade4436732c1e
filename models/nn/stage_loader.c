#include "models/nn/stage_loader.h"

#include <math.h>
#include <string.h>

enum { MAX_BUILTIN_WINDOW = 1024 };

/* The stage or one of its layers. */
typedef struct {
    const Loader *loader;
    const StageNames *names;
    const StagePlan *plan;
    Name name;
} Scope;

static Name name_in(const Scope *scope, const char *part)
{
    return name_format("%s.%s", scope->name.text, part);
}

static Norm load_norm(const Scope *scope, const char *part, int size)
{
    Norm norm = {.epsilon = scope->plan->epsilon};
    if (!part)
        return norm;
    const Name name = name_in(scope, part);
    norm.gain = load_cells(scope->loader, name_format("%s.weight", name.text).text, size, 1);
    if (!scope->names->rms_norms)
        norm.bias = load_cells(scope->loader, name_format("%s.bias", name.text).text, size, 1);
    return norm;
}

static LinearPart part_in(const Scope *scope, const char *part, int outputs)
{
    return (LinearPart){.name = name_in(scope, part), outputs, scope->names->biases};
}

/* LayerScale is folded into the linear layer before it. */
static void load_map(Linear *linear, const Scope *scope, const char *name, const char *scale,
                     int inputs, int outputs)
{
    LinearPart part = part_in(scope, name, outputs);
    if (scale)
        part.gain = name_in(scope, scale);
    linear_load_parts(linear, scope->loader, &part, 1, inputs);
}

static void load_attention(Layer *layer, const Scope *scope, const Stage *stage)
{
    const StageNames *names = scope->names;
    const int width = stage->width, keys = stage->key_width;
    if (names->qkv[1]) {
        const LinearPart parts[] = {part_in(scope, names->qkv[0], width),
                                    part_in(scope, names->qkv[1], keys),
                                    part_in(scope, names->qkv[2], keys)};
        linear_load_parts(&layer->mix_in, scope->loader, parts, 3, width);
    } else {
        load_map(&layer->mix_in, scope, names->qkv[0], NULL, width, width + 2 * keys);
    }
    layer->query_norm = load_norm(scope, names->query_norm, stage->rope.size);
    layer->key_norm = load_norm(scope, names->key_norm, stage->rope.size);
    load_map(&layer->mix_out, scope, names->attention_out, names->mix_scale, width, width);
}

static void load_source_attention(Layer *layer, const Scope *scope, const Stage *stage)
{
    const StageNames *names = scope->names;
    const int width = stage->width;
    const LinearPart parts[] = {part_in(scope, names->source_qkv[1], stage->key_width),
                                part_in(scope, names->source_qkv[2], stage->key_width)};
    layer->source_norm = load_norm(scope, names->source_norm, width);
    load_map(&layer->source_query, scope, names->source_qkv[0], NULL, width, width);
    linear_load_parts(&layer->source_keys, scope->loader, parts, 2, width);
    load_map(&layer->source_out, scope, names->source_out, NULL, width, width);
}

static void load_convolution(Layer *layer, const Scope *scope, int width)
{
    const StageNames *names = scope->names;
    load_map(&layer->mix_in, scope, names->convolution_in, NULL, width, 3 * width);
    layer->taps =
        load_floats(scope->loader, name_format("%s.weight", name_in(scope, names->taps).text).text,
                    width, CONVOLUTION_TAPS);
    load_map(&layer->mix_out, scope, names->convolution_out, names->mix_scale, width, width);
}

static void load_feed(Layer *layer, const Scope *scope, int width)
{
    const StageNames *names = scope->names;
    const int count = names->feed_in[1] ? 2 : 1;
    LinearPart parts[2];
    for (int i = 0; i < count; i++)
        parts[i] = part_in(scope, names->feed_in[i], scope->plan->feed_width);
    layer->feed_norm = load_norm(scope, names->feed_norm, width);
    linear_load_parts(&layer->feed_in, scope->loader, parts, count, width);
    load_map(&layer->feed_out, scope, names->feed_out, names->feed_scale,
             layer->feed_in.outputs / count, width);
}

static void load_layers(Stage *stage, const Scope *whole)
{
    const StagePlan *plan = whole->plan;
    const bool coarse = plan->coarse_layers && whole->loader->precision == PRECISION_INT8;
    const Loader loader = coarse ? loader_at(whole->loader, PRECISION_COARSE) : *whole->loader;
    stage->layers = loader_alloc(whole->loader, stage->layer_count, sizeof *stage->layers);
    for (int i = 0; stage->layers && i < stage->layer_count; i++) {
        Layer *layer = &stage->layers[i];
        Scope scope = *whole;
        scope.loader = &loader;
        scope.name =
            name_format("%s.%d", name_in(whole, whole->names->layers).text, plan->first_layer + i);
        layer->mix_norm = load_norm(&scope, scope.names->mix_norm, stage->width);
        if (plan->convolutions >> (plan->first_layer + i) & 1)
            load_convolution(layer, &scope, stage->width);
        else
            load_attention(layer, &scope, stage);
        if (stage->source_length)
            load_source_attention(layer, &scope, stage);
        load_feed(layer, &scope, stage->width);
    }
}

static void check_division(const Stage *stage, const Scope *scope)
{
    const int size = stage->rope.size;
    const Window *window = &stage->window;
    if (loader_failed(scope->loader))
        return;
    if (size % LANES || size > MAX_HEAD_SIZE)
        error_describe(scope->loader->error,
                       "stage %s has heads of %d, which is no multiple of %d up to %d",
                       scope->name.text, size, LANES, MAX_HEAD_SIZE);
    else if (stage->width % size || stage->width % stage->key_width ||
             scope->plan->tokens % window->block ||
             window->length < (window->from_step_end ? scope->plan->tokens : window->block))
        error_describe(scope->loader->error,
                       "the heads or blocks of stage %s do not divide it evenly", scope->name.text);
}

void stage_load_planned(Stage *stage, const Loader *loader, const char *name,
                        const StageNames *names, const StagePlan *plan)
{
    const Scope scope = {loader, names, plan, name_format("%s", name)};
    const Linear absent = {.inputs = plan->width, .outputs = plan->width};
    *stage = (Stage){.engine = loader->engine,
                     .math = arithmetic_of(loader->precision, plan->narrow_caches),
                     .layer_count = plan->layers - plan->first_layer,
                     .window = plan->window,
                     .source_length = plan->source_length,
                     .rope = {.style = plan->rope, .size = plan->head_size},
                     .activation = plan->activation,
                     .input = absent,
                     .output = absent};
    if (names->input)
        load_map(&stage->input, &scope, names->input, NULL, plan->inputs, plan->width);
    stage->width = stage->input.outputs;
    stage->key_width = plan->key_heads ? plan->key_heads * plan->head_size : stage->width;
    check_division(stage, &scope);
    for (int i = 0; !loader_failed(loader) && i < plan->head_size / 2; i++)
        stage->rope.turns_per_token[i] =
            pow(plan->rope_base, -2.0 * i / plan->head_size) / (2 * M_PI);
    load_layers(stage, &scope);
    stage->final_norm = load_norm(&scope, names->final_norm, stage->width);
    if (names->output)
        load_map(&stage->output, &scope, names->output, NULL, stage->width, plan->outputs);
}

static int load_option(const Loader *loader, const char *stage, const char *key, int least,
                       int most)
{
    return load_integer_option(loader, name_format("%s.%s", stage, key).text, least, most);
}

void stage_load(Stage *stage, const Loader *loader, const char *name, int tokens, int inputs,
                int outputs)
{
    static const StageNames names = {.input = "input",
                                     .layers = "layers",
                                     .output = "output",
                                     .mix_norm = "attention_norm",
                                     .qkv = {"qkv"},
                                     .attention_out = "attention_out",
                                     .feed_norm = "feed_norm",
                                     .feed_in = {"feed_in"},
                                     .feed_out = "feed_out",
                                     .biases = true};
    const bool fixed = loader->precision == PRECISION_FIXED;
    StagePlan plan = {.tokens = tokens,
                      .inputs = inputs,
                      .outputs = outputs,
                      .rope = ROPE_NEIGHBOURS,
                      .epsilon = 1e-5f,
                      .activation = fixed ? ACTIVATION_RELU : ACTIVATION_GELU};
    plan.layers = load_option(loader, name, "layers", 1, MAX_LAYERS);
    plan.window.block = load_option(loader, name, "block", 1, tokens);
    plan.window.length = load_option(loader, name, "window", plan.window.block, MAX_BUILTIN_WINDOW);
    plan.head_size = load_option(loader, name, "head_size", LANES, MAX_HEAD_SIZE);
    plan.rope_base = load_option(loader, name, "rope_base", 1, INT32_MAX);
    const char *activation = load_text_option(loader, name_format("%s.activation", name).text);
    if (strcmp(activation, fixed ? "relu" : "gelu") != 0)
        error_describe(loader->error, "stage %s cannot use the activation %s", name, activation);
    plan.coarse_layers = find_option(loader, name_format("%s.input_bits", name).text) &&
                         load_option(loader, name, "input_bits", COARSE_BITS, 16) == COARSE_BITS;
    stage_load_planned(stage, loader, name, &names, &plan);
}

int load_head_size(const Loader *loader, const char *key, int width)
{
    const int heads = load_integer_option(loader, key, 1, width);
    if (width % heads)
        error_describe(loader->error, "option %s does not divide the width of %d", key, width);
    return width / heads;
}
