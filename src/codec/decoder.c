/* The decoder's public face: checks its arguments, and calls the model's family. */
#include <stdlib.h>

#include "src/codec/internal.h"

static bool valid_flags(unsigned flags)
{
    const unsigned allowed = SPEECHCODEC_CONCEAL_REPEAT | SPEECHCODEC_BATCH | SPEECHCODEC_NATURAL |
                             (flags & SPEECHCODEC_NATURAL ? SPEECHCODEC_FULL_BAND : 0);
    return !(flags & ~allowed);
}

int speechcodec_decoder_create(SpeechcodecDecoder **result, const SpeechcodecModel *model,
                               unsigned flags)
{
    if (!result || !model || !valid_flags(flags))
        return SPEECHCODEC_BAD_ARGUMENT;
    *result = NULL;
    const DecoderMethods *methods =
        flags & SPEECHCODEC_NATURAL ? model->natural_decoder : model->decoder;
    if (!methods)
        return SPEECHCODEC_NOT_IN_MODEL;
    SpeechcodecDecoder *decoder = calloc(1, methods->size);
    if (!decoder)
        return SPEECHCODEC_NO_MEMORY;
    *decoder = (SpeechcodecDecoder){.model = model, .methods = methods, .flags = flags};
    if (!methods->init(decoder) || decoder->arena.failed) {
        speechcodec_decoder_destroy(decoder);
        return SPEECHCODEC_NO_MEMORY;
    }
    *result = decoder;
    return SPEECHCODEC_OK;
}

void speechcodec_decoder_destroy(SpeechcodecDecoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->methods->release)
        decoder->methods->release(decoder);
    arena_release(&decoder->arena);
    free(decoder);
}

int speechcodec_decoder_get(const SpeechcodecDecoder *decoder, SpeechcodecProperty property)
{
    if (!decoder)
        return SPEECHCODEC_BAD_ARGUMENT;
    const bool scaled = decoder->flags & SPEECHCODEC_FULL_BAND &&
                        (property == SPEECHCODEC_RATE || property == SPEECHCODEC_FRAME_SAMPLES ||
                         property == SPEECHCODEC_DECODER_HOLDBACK);
    return speechcodec_model_get(decoder->model, property) * (scaled ? FULL_BAND_FACTOR : 1);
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
    if (!decoder || !samples ||
        (codes && !(valid_codebooks(decoder->model, codebooks) && valid_codes(codes, codebooks))))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (decoder->finished)
        return SPEECHCODEC_FINISHED;
    return decoder->methods->decode(decoder, codes, codebooks, samples);
}

int speechcodec_decode_finish(SpeechcodecDecoder *decoder, float *samples)
{
    if (!decoder || !samples)
        return SPEECHCODEC_BAD_ARGUMENT;
    decoder->finished = true;
    return decoder->methods->finish ? decoder->methods->finish(decoder, samples) : 0;
}
