/* The calls on frames of codes. They check their arguments, and call the model's family. */
#include <stdlib.h>

#include "src/codec/internal.h"

static void destroy_coder(Coder *coder, const CoderType *type)
{
    if (type->release)
        type->release(coder);
    arena_release(&coder->arena);
    free(coder);
}

/* Returns NULL on failure, with the cause in `*result`. */
static void *create_coder(const SpeechcodecModel *model, const CoderType *type, unsigned flags,
                          int *result)
{
    Coder *coder = calloc(1, type->size);
    *result = SPEECHCODEC_NO_MEMORY;
    if (!coder)
        return NULL;
    *coder = (Coder){.model = model, .flags = flags};
    const int status = type->init(coder);
    *result = status == 0 && coder->arena.failed ? SPEECHCODEC_NO_MEMORY : status;
    if (*result == 0)
        return coder;
    destroy_coder(coder, type);
    return NULL;
}

int speechcodec_encoder_create(SpeechcodecEncoder **encoder, const SpeechcodecModel *model,
                               unsigned flags)
{
    const unsigned known = SPEECHCODEC_DETECT_SPEECH | SPEECHCODEC_BATCH | SPEECHCODEC_DENOISE;
    if (!encoder || !model || flags & ~known)
        return SPEECHCODEC_BAD_ARGUMENT;
    *encoder = NULL;
    flags = unmarked(flags) | (model->flags & SPEECHCODEC_DENOISE);
    if (!model->family->encoder.size ||
        (flags & SPEECHCODEC_DETECT_SPEECH && !model->properties[SPEECHCODEC_HAS_DETECTOR]) ||
        (flags & SPEECHCODEC_DENOISE && !model->properties[SPEECHCODEC_HAS_DENOISER]))
        return SPEECHCODEC_NOT_IN_MODEL;
    int result;
    *encoder = create_coder(model, &model->family->encoder, flags, &result);
    return result;
}

void speechcodec_encoder_destroy(SpeechcodecEncoder *encoder)
{
    if (encoder)
        destroy_coder(&encoder->coder, &encoder->coder.model->family->encoder);
}

int speechcodec_encode(SpeechcodecEncoder *encoder, const float *samples, size_t count,
                       uint16_t *codes, int codebooks)
{
    const SpeechcodecModel *model = encoder ? encoder->coder.model : NULL;
    if (!model || (count && !samples) || !codes || !valid_codebooks(model, codebooks) ||
        count > (size_t)model->properties[SPEECHCODEC_FRAME_SAMPLES])
        return SPEECHCODEC_BAD_ARGUMENT;
    if (encoder->coder.finished)
        return SPEECHCODEC_FINISHED;
    if (!all_finite(samples, count * model->properties[SPEECHCODEC_CHANNELS]))
        return SPEECHCODEC_NOT_FINITE;
    return model->family->encode(encoder, samples, count, codes, codebooks);
}

int speechcodec_encode_finish(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks)
{
    if (!encoder || !codes || !valid_codebooks(encoder->coder.model, codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    encoder->coder.finished = true;
    return encoder->coder.model->family->finish_encoding(encoder, codes, codebooks);
}

float speechcodec_encoder_activity(const SpeechcodecEncoder *encoder)
{
    return encoder && encoder->coder.flags & SPEECHCODEC_DETECT_SPEECH ? encoder->activity : -1;
}

int speechcodec_decoder_create(SpeechcodecDecoder **decoder, const SpeechcodecModel *model,
                               unsigned flags)
{
    if (!decoder || !model || !valid_decoder_flags(flags))
        return SPEECHCODEC_BAD_ARGUMENT;
    *decoder = NULL;
    flags = unmarked(flags);
    if (flags & (SPEECHCODEC_NATURAL | SPEECHCODEC_FULL_BAND) && !plays_natural(model, flags))
        return SPEECHCODEC_NOT_IN_MODEL;
    int result;
    *decoder = create_coder(model, &model->family->decoder, flags, &result);
    return result;
}

void speechcodec_decoder_destroy(SpeechcodecDecoder *decoder)
{
    if (decoder)
        destroy_coder(&decoder->coder, &decoder->coder.model->family->decoder);
}

int speechcodec_decoder_get(const SpeechcodecDecoder *decoder, SpeechcodecProperty property)
{
    if (!decoder)
        return SPEECHCODEC_BAD_ARGUMENT;
    const bool scaled = decoder->coder.flags & SPEECHCODEC_FULL_BAND &&
                        (property == SPEECHCODEC_RATE || property == SPEECHCODEC_FRAME_SAMPLES ||
                         property == SPEECHCODEC_DECODER_HOLDBACK);
    return speechcodec_model_get(decoder->coder.model, property) * (scaled ? FULL_BAND_FACTOR : 1);
}

int speechcodec_decoder_set_bandwidth(SpeechcodecDecoder *decoder, int hertz)
{
    if (!decoder || hertz < 0)
        return SPEECHCODEC_BAD_ARGUMENT;
    decoder->bandwidth = hertz;
    return SPEECHCODEC_OK;
}

int speechcodec_decode(SpeechcodecDecoder *decoder, const uint16_t *codes, int codebooks,
                       float *samples)
{
    const SpeechcodecModel *model = decoder ? decoder->coder.model : NULL;
    if (!model || !samples ||
        (codes && !(valid_codebooks(model, codebooks) && valid_codes(codes, codebooks))))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (decoder->coder.finished)
        return SPEECHCODEC_FINISHED;
    return model->family->decode(decoder, codes, codebooks, samples);
}

int speechcodec_decode_finish(SpeechcodecDecoder *decoder, float *samples)
{
    if (!decoder || !samples)
        return SPEECHCODEC_BAD_ARGUMENT;
    const Family *family = decoder->coder.model->family;
    decoder->coder.finished = true;
    return family->finish_decoding ? family->finish_decoding(decoder, samples) : 0;
}

int speechcodec_compressor_create(SpeechcodecCompressor **compressor, const SpeechcodecModel *model)
{
    if (!compressor || !model)
        return SPEECHCODEC_BAD_ARGUMENT;
    const CoderType *type = &model->family->compressor;
    int result = SPEECHCODEC_NOT_IN_MODEL;
    *compressor = type->size ? create_coder(model, type, 0, &result) : NULL;
    return result;
}

void speechcodec_compressor_destroy(SpeechcodecCompressor *compressor)
{
    if (compressor)
        destroy_coder(&compressor->coder, &compressor->coder.model->family->compressor);
}

static bool valid_block(const SpeechcodecCompressor *compressor, int frames, int codebooks)
{
    return compressor && frames >= 0 && frames <= SPEECHCODEC_MAX_BLOCK_FRAMES &&
           valid_codebooks(compressor->coder.model, codebooks);
}

int speechcodec_compress(SpeechcodecCompressor *compressor, uint8_t *block, size_t capacity,
                         const uint16_t *codes, int frames, int codebooks)
{
    if (!block || !codes || !valid_block(compressor, frames, codebooks) ||
        !valid_codes(codes, frames * codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    RangeEncoder encoder;
    range_encoder_init(&encoder, block, capacity);
    compressor->coder.model->family->compress(compressor, &encoder, codes, frames, codebooks);
    const size_t size = range_encoder_finish(&encoder);
    return size <= capacity ? (int)size : SPEECHCODEC_BUFFER_TOO_SMALL;
}

int speechcodec_decompress(SpeechcodecCompressor *compressor, uint16_t *codes, int frames,
                           int codebooks, const uint8_t *block, size_t size)
{
    if (!codes || (size && !block) || !valid_block(compressor, frames, codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    RangeDecoder decoder;
    range_decoder_init(&decoder, block, size);
    return compressor->coder.model->family->decompress(compressor, &decoder, codes, frames,
                                                       codebooks);
}
