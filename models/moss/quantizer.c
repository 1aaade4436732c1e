#include "models/moss/quantizer.h"

#include <string.h>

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
