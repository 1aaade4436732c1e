/* A decoder for any rate, channels and number of frames: a converter behind the model's own. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/audio_format.h"
#include "dsp/signal/converter.h"
#include "src/codec/internal.h"

/* What a reset replaces. */
typedef struct {
    SpeechcodecDecoder *decoder;
    Converter *converter;
    int64_t given, length; /* the length is -1 if it is not known */
} DecoderStream;

/* Where a call's samples go. One of the two pointers is set. */
typedef struct {
    float *floats;
    int16_t *integers;
    size_t capacity, count;
} Destination;

struct SpeechcodecPcmDecoder {
    const SpeechcodecModel *model;
    AudioFormat format;
    unsigned flags;
    DecoderStream stream;
    Destination to;
    const float *embeddings;
    float decoded[]; /* one frame */
};

static int take_converted(void *context, const float *samples, size_t count)
{
    SpeechcodecPcmDecoder *pcm = context;
    const int64_t left = pcm->stream.length - pcm->stream.given;
    if (pcm->stream.length >= 0 && left < (int64_t)count)
        count = left > 0 ? (size_t)left : 0;
    const size_t start = pcm->to.count * pcm->format.channels,
                 values = count * pcm->format.channels;
    if (pcm->to.floats)
        memcpy(pcm->to.floats + start, samples, values * sizeof *samples);
    else
        for (size_t i = 0; i < values; i++)
            pcm->to.integers[start + i] = (int16_t)pcm_integer(samples[i], 0x1p15f);
    pcm->to.count += count;
    pcm->stream.given += (int64_t)count;
    return 0;
}

static void release_stream(DecoderStream *stream)
{
    speechcodec_decoder_destroy(stream->decoder);
    converter_destroy(stream->converter);
}

int speechcodec_pcm_decoder_reset(SpeechcodecPcmDecoder *pcm)
{
    if (!pcm)
        return SPEECHCODEC_BAD_ARGUMENT;
    DecoderStream stream = {.length = -1};
    const int result = speechcodec_decoder_create(&stream.decoder, pcm->model, pcm->flags);
    if (result < 0)
        return result;
    const AudioFormat own = {speechcodec_decoder_get(stream.decoder, SPEECHCODEC_RATE),
                             speechcodec_decoder_get(stream.decoder, SPEECHCODEC_CHANNELS)};
    stream.converter = converter_create(own, pcm->format, take_converted, pcm);
    release_stream(stream.converter ? &pcm->stream : &stream);
    if (!stream.converter)
        return SPEECHCODEC_NO_MEMORY;
    converter_use_cpu(stream.converter, cpu_of(pcm->model));
    pcm->stream = stream;
    return SPEECHCODEC_OK;
}

int speechcodec_pcm_decoder_create(SpeechcodecPcmDecoder **result, const SpeechcodecModel *model,
                                   int rate, int channels, unsigned flags)
{
    if (!result || !model || !is_valid_format((AudioFormat){rate, channels}))
        return SPEECHCODEC_BAD_ARGUMENT;
    const int *own = model->properties;
    if (own[SPEECHCODEC_HAS_NATURAL] && !(unmarked(flags) & SPEECHCODEC_REFERENCE) &&
        rate > own[SPEECHCODEC_RATE])
        flags |= SPEECHCODEC_FULL_BAND;
    const size_t values =
        (size_t)FULL_BAND_FACTOR * own[SPEECHCODEC_FRAME_SAMPLES] * own[SPEECHCODEC_CHANNELS];
    SpeechcodecPcmDecoder *pcm = *result = malloc(sizeof *pcm + values * sizeof(float));
    if (!pcm)
        return SPEECHCODEC_NO_MEMORY;
    *pcm = (SpeechcodecPcmDecoder){.model = model, .format = {rate, channels}, .flags = flags};
    const int status = speechcodec_pcm_decoder_reset(pcm);
    if (status < 0) {
        free(pcm);
        *result = NULL;
    }
    return status;
}

void speechcodec_pcm_decoder_destroy(SpeechcodecPcmDecoder *pcm)
{
    if (pcm)
        release_stream(&pcm->stream);
    free(pcm);
}

int speechcodec_pcm_decoder_set_length(SpeechcodecPcmDecoder *pcm, int64_t length)
{
    if (!pcm || length < -1)
        return SPEECHCODEC_BAD_ARGUMENT;
    pcm->stream.length = length;
    return SPEECHCODEC_OK;
}

int speechcodec_pcm_decoder_set_embeddings(SpeechcodecPcmDecoder *pcm, const float *embeddings)
{
    if (!pcm)
        return SPEECHCODEC_BAD_ARGUMENT;
    if (embeddings && !pcm->model->properties[SPEECHCODEC_EMBEDDING_VALUES])
        return SPEECHCODEC_NOT_IN_MODEL;
    pcm->embeddings = embeddings;
    return SPEECHCODEC_OK;
}

/* Less than a frame waits in the decoder's holdback and the resampler. */
size_t speechcodec_pcm_decoder_room(const SpeechcodecPcmDecoder *pcm, size_t count)
{
    if (!pcm)
        return 0;
    const double samples = ceil(((double)count + 1 + batch_delay(pcm->flags)) *
                                frame_duration(pcm->model) * pcm->format.rate);
    return samples <= INT_MAX ? (size_t)samples : SIZE_MAX;
}

static int begin_call(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frames, size_t count,
                      Destination to)
{
    const size_t room = speechcodec_pcm_decoder_room(pcm, count);
    if (!pcm || !(to.floats || to.integers) || room > INT_MAX ||
        !valid_frames(frames, frames ? count : 0,
                      pcm->model->properties[SPEECHCODEC_FEWEST_CODEBOOKS]))
        return SPEECHCODEC_BAD_ARGUMENT;
    pcm->to = to;
    return pcm->stream.decoder->coder.finished ? SPEECHCODEC_FINISHED
           : to.capacity < room                ? SPEECHCODEC_BUFFER_TOO_SMALL
                                               : SPEECHCODEC_OK;
}

static void decode_frame(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frame)
{
    SpeechcodecDecoder *decoder = pcm->stream.decoder;
    if (frame->codebooks)
        speechcodec_decoder_set_bandwidth(decoder, frame->bandwidth);
    const int made = speechcodec_decode(decoder, frame->codebooks ? frame->codes : NULL,
                                        frame->codebooks, pcm->decoded);
    converter_push(pcm->stream.converter, pcm->decoded, made);
}

/* Returns false once nothing is held back. */
static bool drain_frame(SpeechcodecPcmDecoder *pcm)
{
    const int made = speechcodec_decode_finish(pcm->stream.decoder, pcm->decoded);
    if (made > 0)
        converter_push(pcm->stream.converter, pcm->decoded, made);
    else
        converter_finish(pcm->stream.converter);
    return made > 0;
}

int pcm_decoder_step(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frame, float *samples)
{
    pcm->to = (Destination){.floats = samples};
    decode_frame(pcm, frame);
    return (int)pcm->to.count;
}

int pcm_decoder_drain(SpeechcodecPcmDecoder *pcm, float *samples, bool *more)
{
    pcm->to = (Destination){.floats = samples};
    *more = drain_frame(pcm);
    return (int)pcm->to.count;
}

static int decode(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frames, size_t count,
                  Destination to)
{
    const int result = begin_call(pcm, frames, count, to);
    if (result < 0)
        return result;
    const size_t values = pcm->model->properties[SPEECHCODEC_EMBEDDING_VALUES];
    if (pcm->embeddings && !all_finite(pcm->embeddings, count * values))
        return SPEECHCODEC_NOT_FINITE;
    for (size_t i = 0; i < count; i++) {
        pcm->stream.decoder->embedding = pcm->embeddings ? pcm->embeddings + i * values : NULL;
        decode_frame(pcm, frames ? &frames[i] : &(SpeechcodecFrame){0});
    }
    return (int)pcm->to.count;
}

static int finish(SpeechcodecPcmDecoder *pcm, Destination to)
{
    const int result = begin_call(pcm, NULL, 0, to);
    while (result == 0 && drain_frame(pcm))
        continue;
    return result < 0 ? result : (int)pcm->to.count;
}

int speechcodec_pcm_decode_float(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frames,
                                 size_t count, float *samples, size_t capacity)
{
    return decode(pcm, frames, count, (Destination){.floats = samples, .capacity = capacity});
}

int speechcodec_pcm_decode_int16(SpeechcodecPcmDecoder *pcm, const SpeechcodecFrame *frames,
                                 size_t count, int16_t *samples, size_t capacity)
{
    return decode(pcm, frames, count, (Destination){.integers = samples, .capacity = capacity});
}

int speechcodec_pcm_decode_finish_float(SpeechcodecPcmDecoder *pcm, float *samples, size_t capacity)
{
    return finish(pcm, (Destination){.floats = samples, .capacity = capacity});
}

int speechcodec_pcm_decode_finish_int16(SpeechcodecPcmDecoder *pcm, int16_t *samples,
                                        size_t capacity)
{
    return finish(pcm, (Destination){.integers = samples, .capacity = capacity});
}
