/* The encoder's public face: checks its arguments, and calls the model's family. */
#include <stdlib.h>

#include "src/codec/internal.h"

int speechcodec_encoder_create(SpeechcodecEncoder **result, const SpeechcodecModel *model,
                               unsigned flags)
{
    if (!result || !model || flags & ~(unsigned)(SPEECHCODEC_DETECT_SPEECH | SPEECHCODEC_BATCH))
        return SPEECHCODEC_BAD_ARGUMENT;
    *result = NULL;
    if (!model->encoder ||
        (flags & SPEECHCODEC_DETECT_SPEECH && !model->properties[SPEECHCODEC_HAS_DETECTOR]))
        return SPEECHCODEC_NOT_IN_MODEL;
    SpeechcodecEncoder *encoder = calloc(1, model->encoder->size);
    if (!encoder)
        return SPEECHCODEC_NO_MEMORY;
    encoder->model = model;
    encoder->flags = flags;
    encoder->activity = flags & SPEECHCODEC_DETECT_SPEECH ? 0 : -1;
    if (!model->encoder->init(encoder) || encoder->arena.failed) {
        speechcodec_encoder_destroy(encoder);
        return SPEECHCODEC_NO_MEMORY;
    }
    *result = encoder;
    return SPEECHCODEC_OK;
}

void speechcodec_encoder_destroy(SpeechcodecEncoder *encoder)
{
    if (!encoder)
        return;
    if (encoder->model->encoder->release)
        encoder->model->encoder->release(encoder);
    arena_release(&encoder->arena);
    free(encoder);
}

int speechcodec_encode(SpeechcodecEncoder *encoder, const float *samples, size_t count,
                       uint16_t *codes, int codebooks)
{
    if (!encoder || (count && !samples) || !codes || !valid_codebooks(encoder->model, codebooks) ||
        count > (size_t)encoder->model->properties[SPEECHCODEC_FRAME_SAMPLES])
        return SPEECHCODEC_BAD_ARGUMENT;
    if (encoder->finished)
        return SPEECHCODEC_FINISHED;
    for (size_t i = 0; i < count * encoder->model->properties[SPEECHCODEC_CHANNELS]; i++)
        if (!isfinite(samples[i]))
            return SPEECHCODEC_NOT_FINITE;
    return encoder->model->encoder->encode(encoder, samples, count, codes, codebooks);
}

int speechcodec_encode_finish(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks)
{
    if (!encoder || !codes || !valid_codebooks(encoder->model, codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    encoder->finished = true;
    return encoder->model->encoder->finish(encoder, codes, codebooks);
}

float speechcodec_encoder_activity(const SpeechcodecEncoder *encoder)
{
    return encoder ? encoder->activity : -1;
}
