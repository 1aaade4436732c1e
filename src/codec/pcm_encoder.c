/* An encoder for any rate, channels and buffer size: a converter in front of the model's own. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/bandwidth.h"
#include "dsp/signal/converter.h"
#include "dsp/signal/mixer.h"
#include "src/codec/internal.h"

enum { PIECE = 256 };

/* What a reset replaces. */
typedef struct {
    SpeechcodecEncoder *encoder;
    Converter *converter;
    BandwidthMeter *meter;
    Mixer mixer; /* for the meter */
    int64_t frames;
} EncoderStream;

struct SpeechcodecPcmEncoder {
    const SpeechcodecModel *model;
    AudioFormat format;
    unsigned flags;
    EncoderStream stream;
    float *embeddings;
    SpeechcodecTap tap;
    void *tap_context;
    SpeechcodecFrame *results; /* of the call in progress */
    int result_count;
};

static void add_result(SpeechcodecPcmEncoder *pcm, const uint16_t *codes)
{
    EncoderStream *stream = &pcm->stream;
    const int64_t end =
        speechcodec_frames_to_samples(pcm->model, ++stream->frames, pcm->format.rate);
    const size_t values = pcm->model->properties[SPEECHCODEC_EMBEDDING_VALUES];
    if (pcm->embeddings)
        memcpy(pcm->embeddings + pcm->result_count * values, stream->encoder->embedding,
               values * sizeof(float));
    SpeechcodecFrame *frame = &pcm->results[pcm->result_count++];
    *frame = (SpeechcodecFrame){.codebooks = CODEBOOKS,
                                .bandwidth = bandwidth_meter_read(stream->meter, end),
                                .activity = speechcodec_encoder_activity(stream->encoder)};
    memcpy(frame->codes, codes, sizeof frame->codes);
}

/* Converted pieces are shorter than a frame. */
static int take_converted(void *context, const float *samples, size_t count)
{
    SpeechcodecPcmEncoder *pcm = context;
    uint16_t codes[CODEBOOKS];
    if (pcm->tap)
        pcm->tap(pcm->tap_context, samples, count);
    if (speechcodec_encode(pcm->stream.encoder, samples, count, codes, CODEBOOKS) == 1)
        add_result(pcm, codes);
    return 0;
}

static void release_stream(EncoderStream *stream)
{
    speechcodec_encoder_destroy(stream->encoder);
    converter_destroy(stream->converter);
    bandwidth_meter_destroy(stream->meter);
}

int speechcodec_pcm_encoder_reset(SpeechcodecPcmEncoder *pcm)
{
    if (!pcm)
        return SPEECHCODEC_BAD_ARGUMENT;
    const int *own = pcm->model->properties;
    EncoderStream stream = {.converter = converter_create(
                                pcm->format,
                                (AudioFormat){own[SPEECHCODEC_RATE], own[SPEECHCODEC_CHANNELS]},
                                take_converted, pcm),
                            .meter = bandwidth_meter_create(pcm->format.rate)};
    mixer_init(&stream.mixer, pcm->format.rate, pcm->format.channels);
    const int result = stream.converter && stream.meter
                           ? speechcodec_encoder_create(&stream.encoder, pcm->model, pcm->flags)
                           : SPEECHCODEC_NO_MEMORY;
    release_stream(result < 0 ? &stream : &pcm->stream);
    if (result < 0)
        return result;
    converter_use_cpu(stream.converter, cpu_of(pcm->model));
    pcm->stream = stream;
    return SPEECHCODEC_OK;
}

int speechcodec_pcm_encoder_create(SpeechcodecPcmEncoder **result, const SpeechcodecModel *model,
                                   int rate, int channels, unsigned flags)
{
    if (!result || !model || !is_valid_format((AudioFormat){rate, channels}))
        return SPEECHCODEC_BAD_ARGUMENT;
    SpeechcodecPcmEncoder *pcm = *result = malloc(sizeof *pcm);
    if (!pcm)
        return SPEECHCODEC_NO_MEMORY;
    *pcm = (SpeechcodecPcmEncoder){.model = model, .format = {rate, channels}, .flags = flags};
    const int status = speechcodec_pcm_encoder_reset(pcm);
    if (status < 0) {
        free(pcm);
        *result = NULL;
    }
    return status;
}

void speechcodec_pcm_encoder_destroy(SpeechcodecPcmEncoder *pcm)
{
    if (pcm)
        release_stream(&pcm->stream);
    free(pcm);
}

int speechcodec_pcm_encoder_set_embeddings(SpeechcodecPcmEncoder *pcm, float *embeddings)
{
    if (!pcm)
        return SPEECHCODEC_BAD_ARGUMENT;
    if (embeddings && !pcm->model->properties[SPEECHCODEC_EMBEDDING_VALUES])
        return SPEECHCODEC_NOT_IN_MODEL;
    pcm->embeddings = embeddings;
    return SPEECHCODEC_OK;
}

int speechcodec_pcm_encoder_set_tap(SpeechcodecPcmEncoder *pcm, SpeechcodecTap tap, void *context)
{
    if (!pcm)
        return SPEECHCODEC_BAD_ARGUMENT;
    pcm->tap = tap;
    pcm->tap_context = context;
    return SPEECHCODEC_OK;
}

/* Less than two frames wait in the resampler and the encoder's lookahead. */
size_t speechcodec_pcm_encoder_room(const SpeechcodecPcmEncoder *pcm, size_t count)
{
    return pcm ? (size_t)((double)count / pcm->format.rate / frame_duration(pcm->model)) + 2 +
                     batch_delay(pcm->flags)
               : 0;
}

static int begin_call(SpeechcodecPcmEncoder *pcm, const void *samples, size_t count,
                      SpeechcodecFrame *frames, size_t capacity)
{
    const size_t room = speechcodec_pcm_encoder_room(pcm, count);
    if (!pcm || (count && !samples) || !frames || room > INT_MAX)
        return SPEECHCODEC_BAD_ARGUMENT;
    pcm->results = frames;
    pcm->result_count = 0;
    return pcm->stream.encoder->coder.finished ? SPEECHCODEC_FINISHED
           : capacity < room                   ? SPEECHCODEC_BUFFER_TOO_SMALL
                                               : SPEECHCODEC_OK;
}

static void take_piece(EncoderStream *stream, const float *samples, size_t count)
{
    float mono[PIECE];
    mixer_mix(&stream->mixer, mono, samples, count);
    bandwidth_meter_push(stream->meter, mono, count);
    converter_push(stream->converter, samples, count);
}

int speechcodec_pcm_encode_float(SpeechcodecPcmEncoder *pcm, const float *samples, size_t count,
                                 SpeechcodecFrame *frames, size_t capacity)
{
    const int result = begin_call(pcm, samples, count, frames, capacity);
    if (result < 0)
        return result;
    const size_t channels = pcm->format.channels;
    if (!all_finite(samples, count * channels))
        return SPEECHCODEC_NOT_FINITE;
    for (size_t at = 0; at < count; at += PIECE)
        take_piece(&pcm->stream, samples + at * channels, count - at < PIECE ? count - at : PIECE);
    return pcm->result_count;
}

int speechcodec_pcm_encode_int16(SpeechcodecPcmEncoder *pcm, const int16_t *samples, size_t count,
                                 SpeechcodecFrame *frames, size_t capacity)
{
    const int result = begin_call(pcm, samples, count, frames, capacity);
    if (result < 0)
        return result;
    for (size_t at = 0; at < count; at += PIECE) {
        const size_t length = count - at < PIECE ? count - at : PIECE;
        float piece[PIECE * MAX_CHANNELS];
        for (size_t i = 0; i < length * pcm->format.channels; i++)
            piece[i] = (float)*samples++ * 0x1p-15f;
        take_piece(&pcm->stream, piece, length);
    }
    return pcm->result_count;
}

int speechcodec_pcm_encode_finish(SpeechcodecPcmEncoder *pcm, SpeechcodecFrame *frames,
                                  size_t capacity)
{
    const int result = begin_call(pcm, NULL, 0, frames, capacity);
    if (result < 0)
        return result;
    converter_finish(pcm->stream.converter);
    uint16_t codes[CODEBOOKS];
    while (speechcodec_encode_finish(pcm->stream.encoder, codes, CODEBOOKS) == 1)
        add_result(pcm, codes);
    return pcm->result_count;
}
