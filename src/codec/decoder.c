/* The decoder's public face: checks its arguments, and calls the model's family. */
#include <stdlib.h>

#include "src/codec/internal.h"

int speechcodec_decoder_create(SpeechcodecDecoder **result, const SpeechcodecModel *model,
                               unsigned flags)
{
    if (!result || !model || flags & ~(unsigned)SPEECHCODEC_CONCEAL_REPEAT)
        return SPEECHCODEC_BAD_ARGUMENT;
    *result = NULL;
    if (!model->decoder)
        return SPEECHCODEC_NOT_IN_MODEL;
    SpeechcodecDecoder *decoder = calloc(1, model->decoder->size);
    if (!decoder)
        return SPEECHCODEC_NO_MEMORY;
    decoder->model = model;
    if (!model->decoder->init(decoder, flags) || decoder->arena.failed) {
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
    if (decoder->model->decoder->release)
        decoder->model->decoder->release(decoder);
    arena_release(&decoder->arena);
    free(decoder);
}

int speechcodec_decode(SpeechcodecDecoder *decoder, const uint16_t *codes, int codebooks,
                       float *samples)
{
    if (!decoder || !samples ||
        (codes && !(valid_codebooks(decoder->model, codebooks) && valid_codes(codes, codebooks))))
        return SPEECHCODEC_BAD_ARGUMENT;
    if (decoder->finished)
        return SPEECHCODEC_FINISHED;
    return decoder->model->decoder->decode(decoder, codes, codebooks, samples);
}

int speechcodec_decode_finish(SpeechcodecDecoder *decoder, float *samples)
{
    if (!decoder || !samples)
        return SPEECHCODEC_BAD_ARGUMENT;
    decoder->finished = true;
    return decoder->model->decoder->finish ? decoder->model->decoder->finish(decoder, samples) : 0;
}
