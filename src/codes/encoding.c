#include "src/codes/encoding.h"

#include <stdlib.h>

/* Far past the encoder's own limit, and far short of overflowing the resampler. */
#define SAMPLE_LIMIT 1e6f

enum { PIECE = 512 };

struct Encoding {
    Resampler *resampler;
    SpeechcodecEncoder *encoder;
    int codebooks;
    FrameHandler handler;
    void *context;
};

/* Resampled pieces are shorter than a frame. */
static int encode(void *context, const float *samples, size_t count)
{
    Encoding *encoding = context;
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    if (speechcodec_encode(encoding->encoder, samples, count, codes, encoding->codebooks) == 1)
        return encoding->handler(encoding->context, codes,
                                 speechcodec_encoder_activity(encoding->encoder));
    return 0;
}

Encoding *encoding_create(const SpeechcodecModel *model, unsigned flags, int rate,
                          FrameHandler handler, void *context)
{
    Encoding *encoding = malloc(sizeof *encoding);
    if (!encoding)
        return NULL;
    *encoding = (Encoding){.codebooks = speechcodec_model_get(model, SPEECHCODEC_MOST_CODEBOOKS),
                           .handler = handler,
                           .context = context};
    encoding->resampler =
        resampler_create(rate, speechcodec_model_get(model, SPEECHCODEC_RATE), encode, encoding);
    if (encoding->resampler && speechcodec_encoder_create(&encoding->encoder, model, flags) == 0)
        return encoding;
    encoding_destroy(encoding);
    return NULL;
}

void encoding_destroy(Encoding *encoding)
{
    if (!encoding)
        return;
    resampler_destroy(encoding->resampler);
    speechcodec_encoder_destroy(encoding->encoder);
    free(encoding);
}

int encoding_push(Encoding *encoding, const float *samples, size_t count)
{
    for (size_t start = 0; start < count; start += PIECE) {
        float piece[PIECE];
        const size_t size = count - start < PIECE ? count - start : PIECE;
        for (size_t i = 0; i < size; i++) {
            const float x = samples[start + i];
            piece[i] = x > SAMPLE_LIMIT ? SAMPLE_LIMIT : x < -SAMPLE_LIMIT ? -SAMPLE_LIMIT : x;
        }
        if (resampler_push(encoding->resampler, piece, size) < 0)
            return -1;
    }
    return 0;
}

int encoding_finish(Encoding *encoding)
{
    int result = resampler_finish(encoding->resampler);
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    while (result == 0 &&
           speechcodec_encode_finish(encoding->encoder, codes, encoding->codebooks) == 1)
        result = encoding->handler(encoding->context, codes,
                                   speechcodec_encoder_activity(encoding->encoder));
    return result;
}
