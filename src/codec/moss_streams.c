/* The encoder and decoder of moss-nano. Neither looks ahead or holds samples back. */
#include <string.h>

#include "dsp/signal/fade.h"
#include "src/codec/internal.h"

typedef struct {
    CascadeState cascade;
    ResidualQuantizerState quantizer;
    Cell *latent;
} Networks;

static void networks_init(Networks *networks, const MossCodec *codec, const Cascade *cascade,
                          Arena *arena)
{
    cascade_state_init(&networks->cascade, cascade, arena);
    residual_quantizer_state_init(&networks->quantizer, &codec->quantizer, arena);
    networks->latent = arena_alloc(arena, PADDED(codec->latent_size), sizeof(Cell));
}

typedef struct {
    SpeechcodecEncoder base;
    Networks networks;
    size_t held; /* buffered values, of both channels */
    float samples[2 * MOSS_FRAME_VALUES];
} MossEncoder;

static bool init_encoder(SpeechcodecEncoder *base)
{
    const MossCodec *codec = &base->model->moss;
    networks_init(&((MossEncoder *)base)->networks, codec, &codec->encoder, &base->arena);
    return true;
}

static int encode(SpeechcodecEncoder *base, const float *samples, size_t count, uint16_t *codes,
                  int codebooks)
{
    MossEncoder *encoder = (MossEncoder *)base;
    Networks *networks = &encoder->networks;
    for (size_t i = 0; i < count * MOSS_CHANNELS; i++)
        encoder->samples[encoder->held++] = samples ? limit_sample(samples[i]) : 0;
    if (encoder->held < MOSS_FRAME_VALUES)
        return 0;
    moss_encode(&networks->cascade, networks->latent, encoder->samples);
    residual_quantize(&networks->quantizer, codes, codebooks, networks->latent);
    encoder->held -= MOSS_FRAME_VALUES;
    memcpy(encoder->samples, encoder->samples + MOSS_FRAME_VALUES, encoder->held * sizeof(float));
    return 1;
}

static int finish_encoding(SpeechcodecEncoder *base, uint16_t *codes, int codebooks)
{
    const size_t held = ((MossEncoder *)base)->held / MOSS_CHANNELS;
    return held ? encode(base, NULL, MOSS_FRAME - held, codes, codebooks) : 0;
}

const EncoderMethods moss_encoder_methods = {sizeof(MossEncoder), init_encoder, NULL, encode,
                                             finish_encoding};

typedef struct {
    SpeechcodecDecoder base;
    Networks networks;
    bool heard;
    int lost_in_a_row;
    float gain; /* at the end of the last frame */
} MossDecoder;

static bool init_decoder(SpeechcodecDecoder *base)
{
    MossDecoder *decoder = (MossDecoder *)base;
    const MossCodec *codec = &base->model->moss;
    networks_init(&decoder->networks, codec, &codec->decoder, &base->arena);
    decoder->gain = 1;
    return true;
}

/* The gain glides over the first 10 ms. Weights that overflow give silence, not NaN. */
static void apply_gain(MossDecoder *decoder, float *samples, float gain)
{
    enum { GLIDE = MOSS_RATE / 100 * MOSS_CHANNELS };
    for (int i = 0; i < MOSS_FRAME_VALUES; i++) {
        const float left = i < GLIDE ? (float)(GLIDE - i) / GLIDE : 0;
        const float x = isnan(samples[i]) ? 0 : limit_sample(samples[i]);
        samples[i] = x * (gain + left * (decoder->gain - gain));
    }
    decoder->gain = gain;
}

/* This model has no heads, so a lost frame repeats the last latent. */
static int decode(SpeechcodecDecoder *base, const uint16_t *codes, int codebooks, float *samples)
{
    MossDecoder *decoder = (MossDecoder *)base;
    Networks *networks = &decoder->networks;
    if (codes)
        residual_dequantize(&networks->quantizer, networks->latent, codes, codebooks);
    decoder->heard |= codes != NULL;
    if (codes || concealment_gain(decoder->lost_in_a_row) > 0)
        decoder->lost_in_a_row = codes ? 0 : decoder->lost_in_a_row + 1;
    const float gain = concealment_gain(decoder->lost_in_a_row);
    if (decoder->heard && (gain > 0 || decoder->gain > 0))
        moss_decode(&networks->cascade, samples, networks->latent);
    else
        memset(samples, 0, MOSS_FRAME_VALUES * sizeof *samples);
    apply_gain(decoder, samples, gain);
    return MOSS_FRAME;
}

const DecoderMethods moss_decoder_methods = {sizeof(MossDecoder), init_decoder, NULL, decode, NULL};
