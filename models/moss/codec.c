#include "models/moss/codec.h"

#include <math.h>
#include <string.h>

#include "models/nn/stage_loader.h"

/* The quantizer: each codebook codes the residual of the earlier ones, by cosine similarity. */

static void load_codebook(Codebook *codebook, const Loader *loader, int index, int width, int size,
                          bool encoding)
{
    const Name name = name_format("quantizer.quantizers.%d", index);
    const LinearPart search = {name_format("%s.codebook", name.text), MOSS_CODEBOOK_SIZE,
                               .unit_rows = true};
    codebook->entries = load_floats(loader, name_format("%s.weight", search.name.text).text,
                                    MOSS_CODEBOOK_SIZE, size);
    linear_load(&codebook->out, loader, name_format("%s.out_proj", name.text).text, size, width);
    if (!encoding)
        return;
    linear_load(&codebook->in, loader, name_format("%s.in_proj", name.text).text, width, size);
    linear_load_parts(&codebook->search, loader, &search, 1, size);
}

void residual_quantizer_load(ResidualQuantizer *quantizer, const Loader *any_precision,
                             int latent_size, bool encoding)
{
    Loader loader = loader_within(any_precision, "quantizer_kwargs", 0);
    loader.precision = PRECISION_F32;
    load_integer_option(&loader, "num_quantizers", MOSS_CODEBOOKS, MOSS_CODEBOOKS);
    const int width = load_integer_option(&loader, "rvq_dim", 1, MAX_WIDTH);
    const int size = load_integer_option(&loader, "codebook_dim", 1, MAX_WIDTH);
    if (encoding)
        linear_load(&quantizer->input, &loader, "quantizer.input_proj", latent_size, width);
    linear_load(&quantizer->output, &loader, "quantizer.output_proj", width, latent_size);
    for (int i = 0; i < MOSS_CODEBOOKS; i++)
        load_codebook(&quantizer->codebooks[i], &loader, i, width, size, encoding);
}

void residual_quantizer_state_init(ResidualQuantizerState *state,
                                   const ResidualQuantizer *quantizer, Arena *arena)
{
    const Linear *out = &quantizer->codebooks[0].out;
    state->quantizer = quantizer;
    state->residual = arena_alloc(arena, PADDED(out->outputs), sizeof(Cell));
    state->term = arena_alloc(arena, PADDED(out->outputs), sizeof(Cell));
    state->entry = arena_alloc(arena, PADDED(out->inputs), sizeof(Cell));
    state->scores = arena_alloc(arena, MOSS_CODEBOOK_SIZE, sizeof(Cell));
}

static void add_code(ResidualQuantizerState *state, const Codebook *codebook, int code, float sign)
{
    const int size = codebook->out.inputs;
    memcpy(state->entry, codebook->entries + code * size, size * sizeof(Cell));
    linear_apply(&codebook->out, state->term, state->entry, 1, NULL);
    for (int i = 0; i < codebook->out.outputs; i++)
        state->residual[i].real += sign * state->term[i].real;
}

void residual_quantize(ResidualQuantizerState *state, uint16_t *codes, int codebooks,
                       const Cell *latent)
{
    linear_apply(&state->quantizer->input, state->residual, latent, 1, NULL);
    for (int i = 0; i < codebooks; i++) {
        const Codebook *codebook = &state->quantizer->codebooks[i];
        linear_apply(&codebook->in, state->entry, state->residual, 1, NULL);
        linear_apply(&codebook->search, state->scores, state->entry, 1, NULL);
        int best = 0;
        for (int code = 1; code < MOSS_CODEBOOK_SIZE; code++)
            best = state->scores[code].real > state->scores[best].real ? code : best;
        codes[i] = (uint16_t)best;
        add_code(state, codebook, best, -1);
    }
}

void residual_dequantize(ResidualQuantizerState *state, Cell *latent, const uint16_t *codes,
                         int codebooks)
{
    const Linear *output = &state->quantizer->output;
    memset(state->residual, 0, output->inputs * sizeof(Cell));
    for (int i = 0; i < codebooks; i++)
        add_code(state, &state->quantizer->codebooks[i], codes[i], 1);
    linear_apply(output, latent, state->residual, 1, NULL);
}

/* The encoder and the decoder. */

enum { MAX_FRAME_TOKENS = 64, MAX_WINDOW = 8192 };

static const StageNames names = {.input = "input_proj",
                                 .layers = "transformer.layers",
                                 .output = "output_proj",
                                 .mix_norm = "norm1",
                                 .qkv = {"self_attn.in_proj"},
                                 .attention_out = "self_attn.out_proj",
                                 .feed_norm = "norm2",
                                 .feed_in = {"ffn.0"},
                                 .feed_out = "ffn.2",
                                 .mix_scale = "layer_scale_1.scale",
                                 .feed_scale = "layer_scale_2.scale"};

static void load_framing(MossCodec *codec, const Loader *loader)
{
    expect_option(loader, "sample_rate", "48000");
    expect_option(loader, "downsample_rate", "3840");
    expect_option(loader, "number_channels", "2");
    expect_option(loader, "enable_channel_interleave", "true");
    codec->latent_size = load_integer_option(loader, "code_dim", 1, MAX_WIDTH);
}

static void load_stage(Stage *stage, const Loader *module, const char *name, int tokens, int inputs)
{
    const double token_rate = (double)tokens * MOSS_RATE / MOSS_FRAME;
    StagePlan plan = {.tokens = tokens,
                      .inputs = inputs,
                      .narrow_caches = true,
                      .rope = ROPE_NEIGHBOURS,
                      .epsilon = 1e-5f};
    expect_option(module, "causal", "true");
    expect_option(module, "norm", "\"layer_norm\"");
    expect_option(module, "gating", "\"none\"");
    expect_option(module, "positional_embedding", "\"rope\"");
    plan.outputs = load_integer_option(module, "output_dimension", 1, MAX_WIDTH);
    plan.width = load_integer_option(module, "d_model", 1, MAX_WIDTH);
    plan.feed_width = load_integer_option(module, "dim_feedforward", 1, MAX_WIDTH);
    plan.layers = load_integer_option(module, "num_layers", 1, MAX_LAYERS);
    plan.head_size = load_head_size(module, "num_heads", plan.width);
    plan.rope_base = load_real_option(module, "max_period", 1, 1e9);
    const double seconds =
        load_real_option(module, "context_duration", 1 / token_rate, MAX_WINDOW / token_rate);
    plan.window = (Window){(int)lround(seconds * token_rate), 1,
                           checkpoint_is(module->file, TYPE_DECODER_BUNDLE)};
    stage_load_planned(stage, module, name, &names, &plan);
}

/* A frame between two modules: `count` tokens of `size` values. */
typedef struct {
    int count, size;
} Layout;

static Layout regrouped(Layout layout, const Loader *module, bool joining)
{
    const int factor = load_integer_option(module, "patch_size", 1, MOSS_FRAME_VALUES);
    if ((joining ? layout.count : layout.size) % factor)
        error_describe(module->error, "a patch_size of %d does not divide its frame", factor);
    if (loader_failed(module))
        return (Layout){1, 1};
    return joining ? (Layout){layout.count / factor, layout.size * factor}
                   : (Layout){layout.count * factor, layout.size / factor};
}

/*
 * The encoder's or decoder's options list patching modules and stages alternately, with a patching
 * module at each end.
 */
static void load_cascade(Cascade *cascade, const Loader *loader, const char *side, Layout layout,
                         Layout end)
{
    const Name list = name_format("%s_kwargs", side);
    const bool joining = end.count < layout.count;
    cascade->interleaved = true;
    for (int i = 0; i <= CASCADE_STAGES; i++) {
        const Loader patch = loader_within(loader, list.text, 2 * i);
        layout = regrouped(layout, &patch, joining);
        if (i == CASCADE_STAGES)
            break;
        if (layout.count > MAX_FRAME_TOKENS || layout.size > MAX_WIDTH)
            error_describe(loader->error, "stage %d of the %s has too many or too long tokens", i,
                           side);
        const Loader module = loader_within(loader, list.text, 2 * i + 1);
        load_stage(&cascade->stages[i], &module, name_format("%s.%d", side, 2 * i + 1).text,
                   layout.count, layout.size);
        cascade->tokens[i] = layout.count;
        layout.size = cascade->stages[i].output.outputs;
    }
    if (layout.count != end.count || layout.size != end.size)
        error_describe(loader->error, "the %s ends in %d x %d values, but should end in %d x %d",
                       side, layout.count, layout.size, end.count, end.size);
}

void moss_load_encoder(MossCodec *codec, const Loader *loader)
{
    load_framing(codec, loader);
    load_cascade(&codec->encoder, loader, "encoder", (Layout){MOSS_FRAME_VALUES, 1},
                 (Layout){1, codec->latent_size});
}

void moss_load_decoder(MossCodec *codec, const Loader *loader)
{
    load_framing(codec, loader);
    load_cascade(&codec->decoder, loader, "decoder", (Layout){1, codec->latent_size},
                 (Layout){MOSS_FRAME_VALUES, 1});
}

void moss_encode(CascadeState *encoder, Cell *latent, const float *samples)
{
    const Cascade *cascade = encoder->cascade;
    const int last = CASCADE_STAGES - 1;
    cascade_regroup(cascade, cascade_inputs(encoder),
                    (Tokens){(Cell *)samples, MOSS_FRAME_VALUES, 1}, MOSS_FRAME_VALUES);
    cascade_step(encoder);
    cascade_regroup(cascade, (Tokens){latent, 1, 0}, cascade_outputs(encoder),
                    cascade->tokens[last] * cascade->stages[last].output.outputs);
}

void moss_decode(CascadeState *decoder, float *samples, const Cell *latent)
{
    const Cascade *cascade = decoder->cascade;
    cascade_regroup(cascade, cascade_inputs(decoder), (Tokens){(Cell *)latent, 1, 0},
                    cascade->tokens[0] * cascade->stages[0].input.inputs);
    cascade_step(decoder);
    cascade_regroup(cascade, (Tokens){(Cell *)samples, MOSS_FRAME_VALUES, 1},
                    cascade_outputs(decoder), MOSS_FRAME_VALUES);
}
