/*
 * MOSS-Audio-Tokenizer-Nano: an encoder from samples to one latent a frame, a residual vector
 * quantizer, and a decoder.
 */
#ifndef MODELS_MOSS_CODEC_H
#define MODELS_MOSS_CODEC_H

#include "models/moss/codes.h"
#include "models/nn/cascade.h"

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

enum {
    MOSS_RATE = 48000,
    MOSS_CHANNELS = 2,
    MOSS_FRAME = 3840,
    MOSS_FRAME_VALUES = MOSS_FRAME * MOSS_CHANNELS,
};

typedef struct {
    int latent_size;
    Cascade encoder, decoder;
    ResidualQuantizer quantizer;
} MossCodec;

/* `codec` starts as all zeros. A decoder bundle has no encoder to load. */
void moss_load_encoder(MossCodec *codec, const Loader *loader);
void moss_load_decoder(MossCodec *codec, const Loader *loader);

/* A frame's samples are interleaved. */
void moss_encode(CascadeState *encoder, Cell *latent, const float *samples);
void moss_decode(CascadeState *decoder, float *samples, const Cell *latent);

#endif
