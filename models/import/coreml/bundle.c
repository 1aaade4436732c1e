#include "models/import/coreml/bundle.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "dsp/bytes.h"
#include "models/import/coreml/mil.h"
#include "models/moss/codec.h"

/*
 * The binder gives a bundle's constants their checkpoint names. The converter renames some and
 * merges equal ones, so each is found as the operand of the next operation of its kind, unless a
 * constant still has its name. After a failure every call does nothing.
 */

typedef enum {
    USE_MATRIX,     /* linear or conv */
    USE_LAYER_NORM, /* with a gain of its own */
    USE_BATCH_NORM,
    USE_FACTOR, /* mul by a vector */
    USE_TERM,   /* add */
    USE_TABLE,  /* gather */
    USES
} Use;

typedef struct {
    Checkpoint *checkpoint;
    ConstantSource source;
    Error *error;
    size_t next[USES];
} Binder;

static const struct {
    const char *kinds[2], *operands[2], *bias;
} uses[USES] = {
    [USE_MATRIX] = {{"linear", "conv"}, {"weight"}, "bias"},
    [USE_LAYER_NORM] = {{"layer_norm"}, {"gamma"}, "beta"},
    [USE_BATCH_NORM] = {{"batch_norm"}, {"gamma"}, "beta"},
    [USE_FACTOR] = {{"mul"}, {"x", "y"}, NULL},
    [USE_TERM] = {{"add"}, {"x", "y"}, NULL},
    [USE_TABLE] = {{"gather"}, {"x"}, NULL},
};

static Binder binder_for(Checkpoint *checkpoint, const MilFunction *function, Mapping weights,
                         Error *error)
{
    return (Binder){checkpoint, {function, weights, &checkpoint->arena}, error, {0}};
}

static Text weight_operand(const MilFunction *function, const MilOperation *operation, Use use)
{
    const char *const *kinds = uses[use].kinds, *const *operands = uses[use].operands;
    if (!text_is(operation->kind, kinds[0]) && !(kinds[1] && text_is(operation->kind, kinds[1])))
        return (Text){0};
    for (int i = 0; i < 2 && operands[i]; i++) {
        const Text operand = mil_field(operation->arguments, operands[i]);
        if (is_stored_weight(function, operand))
            return operand;
    }
    return (Text){0};
}

static size_t find_use(const MilFunction *function, Use use, size_t from)
{
    while (from < function->count &&
           !weight_operand(function, &function->operations[from], use).start)
        from++;
    return from;
}

/* Returns the next operation for `use` without consuming it, or NULL. */
static const MilOperation *binder_peek(Binder *binder, Use use)
{
    const MilFunction *function = binder->source.function;
    binder->next[use] = find_use(function, use, binder->next[use]);
    return binder->next[use] < function->count && !error_is_set(binder->error)
               ? &function->operations[binder->next[use]]
               : NULL;
}

static int count_between(const MilFunction *function, const char *kind, size_t from, size_t to)
{
    int count = 0;
    for (; from < to; from++)
        count += text_is(function->operations[from].kind, kind);
    return count;
}

static int binder_count(const Binder *binder, const char *kind)
{
    return count_between(binder->source.function, kind, 0, binder->source.function->count);
}

/* Counts the operations of `kind` between the next two operations for `use`. */
static int binder_count_ahead(Binder *binder, Use use, const char *kind)
{
    const MilFunction *function = binder->source.function;
    if (!binder_peek(binder, use))
        return 0;
    return count_between(function, kind, binder->next[use],
                         find_use(function, use, binder->next[use] + 1));
}

static Text without_suffixes(Text name)
{
    static const char *const suffixes[] = {"_promoted", "_to_fp16", "_palettized", "_cast_fp16"};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes;) {
        const size_t size = strlen(suffixes[i]);
        const bool found =
            name.size > size && text_is(text_from(name, name.size - size), suffixes[i]);
        name.size -= found ? size : 0;
        i = found ? 0 : i + 1;
    }
    return name;
}

/* Core ML names a constant by its PyTorch path, without "model." and with underscores for dots. */
static Text find_named(const MilFunction *function, const char *name)
{
    Name wanted = name_format("%s", strncmp(name, "model.", 6) == 0 ? name + 6 : name);
    for (char *dot = wanted.text; (dot = strchr(dot, '.'));)
        *dot = '_';
    for (size_t i = 0; i < function->count; i++) {
        const Text result = function->operations[i].result;
        if (result.size >= strlen(wanted.text) && *result.start == *wanted.text &&
            text_is(without_suffixes(result), wanted.text) && is_stored_weight(function, result))
            return result;
    }
    return (Text){0};
}

static Constant read_operand(Binder *binder, const char *name, Text operand, size_t columns)
{
    Constant constant = {.tensor = {.rows = 1, .columns = 1}};
    Error problem = {0};
    if (!operand.start)
        error_describe(&problem, "is missing from the graph");
    else if (!error_is_set(binder->error))
        constant_read(&constant, &binder->source, operand, &problem);
    if (error_is_set(&problem)) {
        error_describe(binder->error, "tensor %s %s", name, problem.message);
        return (Constant){.tensor = {.rows = 1, .columns = 1}};
    }
    Tensor *tensor = &constant.tensor;
    const size_t count = tensor->rows * tensor->columns;
    const size_t inner = constant.type.rank < 0 ? columns
                         : constant.type.rank > 2 && tensor->rows == 1
                             ? count / constant.type.shape[1]
                             : tensor->columns;
    if (count % inner == 0) {
        tensor->rows = count / inner;
        tensor->columns = inner;
    }
    return constant;
}

static void add(Binder *binder, const char *name, const Tensor *tensor)
{
    if (!error_is_set(binder->error))
        checkpoint_add(binder->checkpoint, name, tensor, &(Error){0}, binder->error);
}

/* Binds the constant called `constant`, without consuming an operation. */
static Constant bind_named(Binder *binder, const char *name, const char *constant_name,
                           size_t columns)
{
    const Constant constant =
        read_operand(binder, name, find_named(binder->source.function, constant_name), columns);
    add(binder, name, &constant.tensor);
    return constant;
}

/* Binds the next weight as just `name`, without a first dimension of 1. */
static Constant bind_tensor(Binder *binder, Use use, const char *name, size_t columns)
{
    const MilFunction *function = binder->source.function;
    const MilOperation *operation = binder_peek(binder, use);
    Text operand = find_named(function, name);
    if (operation && !operand.start)
        operand = weight_operand(function, operation, use);
    binder->next[use] += operation != NULL;
    const Constant constant = read_operand(binder, name, operand, columns);
    add(binder, name, &constant.tensor);
    return constant;
}

static float read_value(Binder *binder, const char *name, const Tensor *tensor, size_t index)
{
    float value = 0;
    if (index >= tensor->rows * tensor->columns)
        error_describe(binder->error, "the vectors of %s differ in length", name);
    if (!error_is_set(binder->error) && !tensor_read(tensor, index, 1, &value))
        error_describe(binder->error, "tensor %s holds a NaN or an infinity", name);
    return value;
}

/* The graph follows a bare layer norm with a batch norm, which together are one layer norm. */
static void fold_batch_norm(Binder *binder, const MilOperation *operation, const char *name)
{
    enum { GAIN, BIAS, MEAN, VARIANCE, EPSILON, OPERANDS };
    static const char *const keys[OPERANDS] = {"gamma", "beta", "mean", "variance", "epsilon"};
    Tensor stored[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        stored[i] = read_operand(binder, name, mil_field(operation->arguments, keys[i]), 1).tensor;
    const size_t size = stored[GAIN].rows < MAX_WIDTH ? stored[GAIN].rows : MAX_WIDTH;
    uint8_t *folded = arena_alloc(binder->source.arena, 2 * size, sizeof(float));
    if (!folded)
        error_describe(binder->error, "out of memory");
    for (size_t i = 0; folded && i < size; i++) {
        float values[OPERANDS];
        for (int j = 0; j < OPERANDS; j++)
            values[j] = read_value(binder, name, &stored[j], j == EPSILON ? 0 : i);
        const float gain = values[GAIN] / sqrtf(values[VARIANCE] + values[EPSILON]);
        put_float_le(folded + 4 * i, gain);
        put_float_le(folded + 4 * (size + i), values[BIAS] - gain * values[MEAN]);
    }
    for (int i = GAIN; folded && i <= BIAS; i++)
        add(binder, name_format("%s.%s", name, i == GAIN ? "weight" : "bias").text,
            &(Tensor){TENSOR_F32, size, 1, folded + 4 * size * i, {0}});
}

/*
 * Binds the next weight as NAME.weight, and its bias as NAME.bias. Its rows get `columns` values if
 * the graph gives it no shape. Returns it, or 1 x 1 on failure.
 */
static Constant bind_layer(Binder *binder, Use use, const char *name, size_t columns)
{
    const MilOperation *operation = binder_peek(binder, use);
    const Constant weight = bind_tensor(binder, use, name_format("%s.weight", name).text, columns);
    if (operation && use == USE_BATCH_NORM) {
        fold_batch_norm(binder, operation, name);
    } else if (operation && uses[use].bias) {
        const Name bias = name_format("%s.bias", name);
        const Text named = find_named(binder->source.function, bias.text);
        const Text operand = named.start ? named : mil_field(operation->arguments, uses[use].bias);
        if (operand.start)
            add(binder, bias.text, (Tensor[]){read_operand(binder, bias.text, operand, 1).tensor});
    }
    return weight;
}

/* The length of a dimension of one of the function's inputs, or 0 if it has no such input. */
static int binder_input_length(const Binder *binder, const char *input, int dimension)
{
    MilType type;
    const bool typed = mil_type(&type, mil_input(binder->source.function, input));
    return typed && dimension < type.rank ? (int)type.shape[dimension] : 0;
}

/* Each graph's weights in the order that it uses them, and the options that its shapes imply. */

enum { HEAD_SIZE = 64, WEIGHTS_VERSION = 2, WEIGHTS_HEADER = 64 };

static Tensor bind_part(Binder *binder, Use use, Name scope, const char *part, size_t columns)
{
    return bind_layer(binder, use, name_format("%s.%s", scope.text, part).text, columns).tensor;
}

static int rows_of(Tensor tensor)
{
    return tensor.rows < INT32_MAX ? (int)tensor.rows : INT32_MAX;
}

/* Returns the width of the feed-forward part. */
static int bind_decoder_layer(Binder *binder, Name layer)
{
    bind_part(binder, USE_LAYER_NORM, layer, "norm1", 1);
    bind_part(binder, USE_MATRIX, layer, "self_attn.in_proj", 1);
    bind_part(binder, USE_MATRIX, layer, "self_attn.out_proj", 1);
    bind_tensor(binder, USE_FACTOR, name_format("%s.layer_scale_1.scale", layer.text).text, 1);
    bind_part(binder, USE_LAYER_NORM, layer, "norm2", 1);
    const int feed_width = rows_of(bind_part(binder, USE_MATRIX, layer, "ffn.0", 1));
    bind_part(binder, USE_MATRIX, layer, "ffn.2", 1);
    bind_tensor(binder, USE_FACTOR, name_format("%s.layer_scale_2.scale", layer.text).text, 1);
    return feed_width;
}

/* The graph takes its positions as an input, so the RoPE base is the published model's. */
static json_t *bind_decoder_stage(Binder *binder, int stage, int tokens)
{
    const Name name = name_format("decoder.%d", 2 * stage + 1);
    const Name first_keys = name_format("s%d_l0_k", stage);
    const int width = rows_of(bind_part(binder, USE_MATRIX, name, "input_proj", 1));
    int layers = 0, feed_width = 0;
    for (; layers < MAX_LAYERS &&
           binder_input_length(binder, name_format("s%d_l%d_k", stage, layers).text, 0);
         layers++)
        feed_width =
            bind_decoder_layer(binder, name_format("%s.transformer.layers.%d", name.text, layers));
    const int outputs = rows_of(bind_part(binder, USE_MATRIX, name, "output_proj", 1));
    const double frames = (double)binder_input_length(binder, first_keys.text, 2) / tokens;
    return json_pack("{si si si si si si sf}", "d_model", width, "output_dimension", outputs,
                     "dim_feedforward", feed_width, "num_layers", layers, "num_heads",
                     binder_input_length(binder, first_keys.text, 1), "max_period", 10000,
                     "context_duration", frames * MOSS_FRAME / MOSS_RATE);
}

static json_t *bind_decoder(Binder *binder)
{
    json_t *modules = json_array();
    for (int stage = 0, before = 1; stage <= CASCADE_STAGES; stage++) {
        int tokens = stage == CASCADE_STAGES
                         ? MOSS_FRAME_VALUES
                         : binder_input_length(binder, name_format("s%d_cos", stage).text, 2);
        tokens = tokens > 0 ? tokens : 1;
        json_array_append_new(modules, json_pack("{si}", "patch_size", tokens / before));
        if (stage < CASCADE_STAGES)
            json_array_append_new(modules, bind_decoder_stage(binder, stage, tokens));
        before = tokens;
    }
    return json_pack("{ss si so}", "model_type", TYPE_DECODER_BUNDLE, "code_dim",
                     binder_input_length(binder, "latent", 1), "decoder_kwargs", modules);
}

static json_t *bind_patch_encoder(Binder *binder)
{
    static const char *const matrices[] = {"attn.query",    "attn.key", "attn.value",
                                           "attn.out_proj", "mlp.c_fc", "mlp.c_proj"};
    const Constant kernel = bind_layer(binder, USE_MATRIX, "embedding.patch_embed.proj", 1);
    bind_tensor(binder, USE_TERM, "embedding.positions", 1);
    const int layers = binder_count(binder, "gelu");
    const int heads = binder_count_ahead(binder, USE_BATCH_NORM, "softmax");
    for (int index = 0; index < layers && index < MAX_LAYERS; index++) {
        const Name layer = name_format("embedding.transformer.%d", index);
        bind_part(binder, USE_BATCH_NORM, layer, "norm1", 1);
        bind_part(binder, USE_BATCH_NORM, layer, "norm2", 1);
        for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
            bind_part(binder, USE_MATRIX, layer, matrices[i], 1);
    }
    bind_layer(binder, USE_BATCH_NORM, "embedding.final_norm", 1);
    bind_layer(binder, USE_MATRIX, "audio_projs.0", 1);
    return json_pack("{ss si si si si si si si}", "model_type", TYPE_PATCH_BUNDLE, "width",
                     rows_of(kernel.tensor), "layers", layers, "heads", heads, "patch_frames",
                     (int)kernel.type.shape[2], "patch_bands", (int)kernel.type.shape[3], "frames",
                     binder_input_length(binder, "specgram", 1), "bands",
                     binder_input_length(binder, "specgram", 2));
}

/* The graph's continue and stop rows are constant-folded copies of text embedding rows. */
static json_t *bind_speech_heads(Binder *sample, Binder *embed)
{
    const Name block = name_format("local_transformer.h.0");
    const Tensor text = bind_layer(embed, USE_TABLE, "transformer.wte", 1).tensor;
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        bind_layer(embed, USE_TABLE, name_format("audio_embeddings.%d", i).text, 1);
    const int width = rows_of(bind_part(sample, USE_LAYER_NORM, block, "ln_1", 1));
    bind_part(sample, USE_MATRIX, block, "attn.c_attn", 1);
    bind_part(sample, USE_MATRIX, block, "attn.c_proj", 1);
    bind_part(sample, USE_LAYER_NORM, block, "ln_2", 1);
    const int feed_width = rows_of(bind_part(sample, USE_MATRIX, block, "mlp.fc_in", 1));
    bind_part(sample, USE_MATRIX, block, "mlp.fc_out", 1);
    bind_layer(sample, USE_LAYER_NORM, "local_transformer.ln_f", 1);
    return json_pack("{ss si s{si si si si si sf}}", "model_type", TYPE_HEADS_BUNDLE,
                     "local_transformer_layers", 1, "gpt2_config", "n_embd", width, "n_inner",
                     feed_width, "n_head", width / HEAD_SIZE, "vocab_size", rows_of(text),
                     "rope_base", 10000, "layer_norm_epsilon", 1e-5);
}

typedef struct {
    int width, feed_width, head_size, key_width;
    json_t *layer_types;
} LanguageShape;

/* A convolution layer splits one matrix's result in three, while attention has three matrices. */
static void bind_language_layer(Binder *binder, LanguageShape *shape, Name layer)
{
    const bool attends = binder_count_ahead(binder, USE_MATRIX, "split") == 0;
    const int width = shape->width =
        rows_of(bind_part(binder, USE_FACTOR, layer, "operator_norm", 1));
    if (attends) {
        shape->head_size =
            rows_of(bind_part(binder, USE_FACTOR, layer, "self_attn.q_layernorm", 1));
        bind_part(binder, USE_FACTOR, layer, "self_attn.k_layernorm", 1);
        bind_part(binder, USE_MATRIX, layer, "self_attn.q_proj", width);
        shape->key_width = rows_of(bind_part(binder, USE_MATRIX, layer, "self_attn.k_proj", width));
        bind_part(binder, USE_MATRIX, layer, "self_attn.v_proj", width);
        bind_part(binder, USE_MATRIX, layer, "self_attn.out_proj", width);
    } else {
        bind_part(binder, USE_MATRIX, layer, "conv.in_proj", width);
        bind_part(binder, USE_MATRIX, layer, "conv.conv", CONVOLUTION_TAPS);
        bind_part(binder, USE_MATRIX, layer, "conv.out_proj", width);
    }
    bind_part(binder, USE_FACTOR, layer, "ffn_norm", 1);
    shape->feed_width = rows_of(bind_part(binder, USE_MATRIX, layer, "feed_forward.w1", width));
    bind_part(binder, USE_MATRIX, layer, "feed_forward.w3", width);
    bind_part(binder, USE_MATRIX, layer, "feed_forward.w2", shape->feed_width);
    json_array_append_new(shape->layer_types, json_string(attends ? "full_attention" : "conv"));
}

/* The RoPE angles come from the bundle's stored tables, not from rope_theta. */
static json_t *bind_language_model(Binder *binder, bool tail)
{
    LanguageShape shape = {1, 1, 1, 1, json_array()};
    const int layers = binder_count(binder, "silu");
    for (int i = 0; i < layers && i < MAX_LAYERS; i++)
        bind_language_layer(binder, &shape, name_format("model.layers.%d", i));
    bind_layer(binder, USE_FACTOR, "model.embedding_norm", 1);
    const int vocabulary = rows_of(bind_layer(binder, USE_MATRIX, "lm_head", shape.width).tensor);
    if (!tail)
        bind_layer(binder, USE_TABLE, "model.embed_tokens", shape.width);
    bind_named(binder, "model.rotary.sin", "sin_cached", shape.head_size);
    const Constant cosines = bind_named(binder, "model.rotary.cos", "cos_cached", shape.head_size);
    return json_pack("{ss sb si si si si si si si so si sf}", "model_type", TYPE_LFM2, "is_tail",
                     tail, "hidden_size", shape.width, "intermediate_size", shape.feed_width,
                     "num_hidden_layers", layers, "num_attention_heads",
                     shape.width / shape.head_size, "num_key_value_heads",
                     shape.key_width / shape.head_size, "vocab_size", vocabulary,
                     "max_position_embeddings", rows_of(cosines.tensor), "layer_types",
                     shape.layer_types, "rope_theta", 1000000, "norm_eps", 1e-5);
}

static bool takes(const MilFunction *function, const char *input)
{
    return function && mil_input(function, input).start;
}

/* Returns the options, or NULL. */
static json_t *bind_program(Checkpoint *checkpoint, const MilProgram *program, Mapping weights,
                            Error *error)
{
    const MilFunction *main = mil_function(program, "main"),
                      *sample = mil_function(program, "sample");
    Binder binder = binder_for(checkpoint, sample ? sample : main, weights, error);
    for (int i = 0; takes(sample, "global_hidden") && i < program->count; i++)
        if (takes(&program->functions[i], "input_ids"))
            return bind_speech_heads(
                &binder,
                (Binder[]){binder_for(checkpoint, &program->functions[i], weights, error)});
    if (!sample && takes(main, "latent"))
        return bind_decoder(&binder);
    if (!sample && takes(main, "specgram"))
        return bind_patch_encoder(&binder);
    if (!sample && takes(main, "conv_state_in"))
        return bind_language_model(&binder, takes(main, "hidden_in"));
    error_describe(error, "the graph is none of the five that can be run");
    return NULL;
}

int bundle_read(Checkpoint *checkpoint, Mapping graph, Mapping weights, Error *error)
{
    if (weights.size < WEIGHTS_HEADER || get_le(weights.bytes + 4, 4) != WEIGHTS_VERSION)
        return FAIL(error, BUNDLE_WEIGHTS " is no weight file of version %d", WEIGHTS_VERSION);
    MilProgram program;
    Arena operations = {0};
    Error cause = {0};
    checkpoint->size = weights.size;
    if (mil_parse(&program, (Text){(const char *)graph.bytes, graph.size}, &operations, &cause) < 0)
        error_describe(error, BUNDLE_GRAPH ": %s", cause.message);
    else
        checkpoint->options = bind_program(checkpoint, &program, weights, error);
    arena_release(&operations);
    return error_is_set(error) ? -1 : checkpoint->options ? 0 : FAIL_NO_MEMORY(error);
}
