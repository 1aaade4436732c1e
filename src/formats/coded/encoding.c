#include "src/formats/coded/encoding.h"

#include <stdlib.h>

#include "src/formats/coded/frame_sink.h"

struct Encoding {
    Converter *converter;
    SpeechcodecEncoder *encoder;
    int codebooks;
    FrameHandler handler;
    SampleHandler tap;
    void *context;
};

/* Converted pieces are shorter than a frame. */
static int encode(void *context, const float *samples, size_t count)
{
    Encoding *encoding = context;
    if (encoding->tap && encoding->tap(encoding->context, samples, count) < 0)
        return -1;
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    if (speechcodec_encode(encoding->encoder, samples, count, codes, encoding->codebooks) == 1)
        return encoding->handler(encoding->context, codes,
                                 speechcodec_encoder_activity(encoding->encoder));
    return 0;
}

Encoding *encoding_create(const SpeechcodecModel *model, unsigned flags, AudioFormat format,
                          FrameHandler handler, void *context)
{
    Encoding *encoding = malloc(sizeof *encoding);
    if (!encoding)
        return NULL;
    *encoding = (Encoding){.codebooks = speechcodec_model_get(model, SPEECHCODEC_MOST_CODEBOOKS),
                           .handler = handler,
                           .context = context};
    encoding->converter = converter_create(format, codec_format(model), encode, encoding);
    if (encoding->converter)
        converter_use_cpu(encoding->converter, codec_cpu(model));
    if (encoding->converter && speechcodec_encoder_create(&encoding->encoder, model, flags) == 0)
        return encoding;
    encoding_destroy(encoding);
    return NULL;
}

void encoding_destroy(Encoding *encoding)
{
    if (!encoding)
        return;
    converter_destroy(encoding->converter);
    speechcodec_encoder_destroy(encoding->encoder);
    free(encoding);
}

void encoding_set_tap(Encoding *encoding, SampleHandler tap)
{
    encoding->tap = tap;
}

int encoding_push(Encoding *encoding, const float *interleaved, size_t frames)
{
    return converter_push(encoding->converter, interleaved, frames);
}

int encoding_finish(Encoding *encoding)
{
    int result = converter_finish(encoding->converter);
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    while (result == 0 &&
           speechcodec_encode_finish(encoding->encoder, codes, encoding->codebooks) == 1)
        result = encoding->handler(encoding->context, codes,
                                   speechcodec_encoder_activity(encoding->encoder));
    return result;
}
