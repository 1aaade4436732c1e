/* MOSS-Audio-Tokenizer-Nano: a cascade from samples to a latent a frame, and another back. */
#ifndef MODELS_MOSS_CODEC_H
#define MODELS_MOSS_CODEC_H

#include "models/moss/quantizer.h"
#include "models/nn/cascade.h"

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
