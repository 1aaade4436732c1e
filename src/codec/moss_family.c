/* The family of moss-nano. Neither end looks ahead or holds samples back. */
#include <string.h>

#include "dsp/signal/fade.h"
#include "models/moss/codec.h"
#include "src/codec/internal.h"

_Static_assert(+MOSS_CODEBOOKS == +CODEBOOKS && +MOSS_CODEBOOK_SIZE == +CODEBOOK_SIZE,
               "the library checks every family's codes against the same limits");

/* Each end has its own, since one may be in use while the other loads. */
enum { ENCODING, DECODING, ENDS };

/*
 * The encoder defaults to fp32: small errors flip codes, and int8 is untested with trained weights.
 */
static void load(void *networks, const SpeechcodecModel *model, Part part, const Loader *loader)
{
    MossCodec *codec = (MossCodec *)networks + (part == PART_ENCODER ? ENCODING : DECODING);
    const Loader exact = loader_at(loader, precision_or(model->options.precision, PRECISION_F32));
    if (part == PART_ENCODER)
        moss_load_encoder(codec, &exact);
    else
        moss_load_decoder(codec, loader);
    residual_quantizer_load(&codec->quantizer, loader, codec->latent_size, part == PART_ENCODER);
}

typedef struct {
    CascadeState cascade;
    ResidualQuantizerState quantizer;
    Cell *latent;
} Networks;

static int networks_init(Networks *networks, Coder *coder, int end)
{
    const int result = model_load(coder->model, end == ENCODING ? PART_ENCODER : PART_REFERENCE);
    if (result < 0)
        return result;
    const MossCodec *codec = (const MossCodec *)coder->model->networks + end;
    cascade_state_init(&networks->cascade, end == ENCODING ? &codec->encoder : &codec->decoder,
                       &coder->arena);
    residual_quantizer_state_init(&networks->quantizer, &codec->quantizer, &coder->arena);
    networks->latent = arena_alloc(&coder->arena, PADDED(codec->latent_size), sizeof(Cell));
    return SPEECHCODEC_OK;
}

typedef struct {
    SpeechcodecEncoder base;
    Networks networks;
    size_t held; /* buffered values, of both channels */
    float samples[2 * MOSS_FRAME_VALUES];
} MossEncoder;

static int init_encoder(void *self)
{
    return networks_init(&((MossEncoder *)self)->networks, self, ENCODING);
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

typedef struct {
    SpeechcodecDecoder base;
    Networks networks;
    bool heard;
    int lost_in_a_row;
    float gain; /* at the end of the last frame */
} MossDecoder;

static int init_decoder(void *self)
{
    MossDecoder *decoder = self;
    decoder->gain = 1;
    return networks_init(&decoder->networks, self, DECODING);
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

const Family moss_family = {
    .type = TYPE_MOSS_CODEC,
    .name = "moss-nano",
    .properties = {[SPEECHCODEC_RATE] = MOSS_RATE,
                   [SPEECHCODEC_CHANNELS] = MOSS_CHANNELS,
                   [SPEECHCODEC_FRAME_SAMPLES] = MOSS_FRAME,
                   [SPEECHCODEC_FEWEST_CODEBOOKS] = 1,
                   [SPEECHCODEC_MOST_CODEBOOKS] = CODEBOOKS},
    .has_workers = true,
    .has_reference = true,
    .networks_size = sizeof(MossCodec[ENDS]),
    .load = load,
    .encoder = {sizeof(MossEncoder), init_encoder, NULL},
    .decoder = {sizeof(MossDecoder), init_decoder, NULL},
    .encode = encode,
    .finish_encoding = finish_encoding,
    .decode = decode,
};
