/* MOSS's quantizer: each codebook takes a cosine search over what the earlier ones left. */
#ifndef MODELS_MOSS_QUANTIZER_H
#define MODELS_MOSS_QUANTIZER_H

#include "models/moss/codes.h"
#include "models/nn/linear.h"

typedef struct {
    Linear in, search, out;
    const float *entries; /* [MOSS_CODEBOOK_SIZE][out.inputs] */
} Codebook;

/* Always in fp32, because one different code changes all the later codes of its frame. */
typedef struct {
    Linear input, output;
    Codebook codebooks[MOSS_CODEBOOKS];
} ResidualQuantizer;

typedef struct {
    const ResidualQuantizer *quantizer;
    Cell *residual, *term, *entry, *scores;
} ResidualQuantizerState;

void residual_quantizer_load(ResidualQuantizer *quantizer, const Loader *loader, int latent_size,
                             bool encoding);
void residual_quantizer_state_init(ResidualQuantizerState *state,
                                   const ResidualQuantizer *quantizer, Arena *arena);

/* A latent is padded with zeros to a multiple of LANES. */
void residual_quantize(ResidualQuantizerState *state, uint16_t *codes, int codebooks,
                       const Cell *latent);
void residual_dequantize(ResidualQuantizerState *state, Cell *latent, const uint16_t *codes,
                         int codebooks);

#endif
