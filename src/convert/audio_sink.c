#include "src/convert/audio_sink.h"

#include <stdlib.h>

#include "dsp/random.h"
#include "dsp/signal/converter.h"
#include "src/formats/picture/picture.h"
#include "src/settings/sound.h"
#include "src/store/opening.h"

typedef struct {
    FrameSink base;
    Output *output;
    const SpeechcodecModel *model;
    const char *name;
    SpeechcodecModel *reopened;
    const Job *job;
    AudioWriter *writer;
    unsigned batch_flag;
    uint64_t random;
    const CodedStream *stream;
    SpeechcodecDecoder *decoder;
    Converter *converter;
    int64_t written; /* samples written of the current stream */
    float *decoded;
} DecodingSink;

static int write_audio(void *context, const float *samples, size_t count)
{
    DecodingSink *sink = context;
    const AudioFormat format = sink->writer->format;
    if (sink->stream->length >= 0) {
        const int64_t room =
            resampled_length(sink->stream->length, sink->stream->format.rate, format.rate) -
            sink->written;
        count = room < 0 ? 0 : (uint64_t)room < count ? (size_t)room : count;
    }
    sink->written += (int64_t)count;
    return sink->writer->write(sink->writer, samples, count);
}

static void release_stream(DecodingSink *sink)
{
    speechcodec_decoder_destroy(sink->decoder);
    converter_destroy(sink->converter);
    free(sink->decoded);
    sink->decoded = NULL;
    sink->decoder = NULL;
    sink->converter = NULL;
}

/*
 * Joined streams of both versions need both decoders. That is rare, so the other is loaded only
 * then.
 */
static int create_decoder(DecodingSink *sink)
{
    const Settings *settings = sink->job->settings;
    Error *error = sink->output->error;
    const Sound sound = sound_for_stream(settings, sink->stream->version);
    const unsigned flags =
        sound_decoder_flags(settings, sound, sink->model, sink->writer->format.rate) |
        sink->batch_flag;
    int result = speechcodec_decoder_create(&sink->decoder, sink->model, flags);
    if (result == SPEECHCODEC_NOT_IN_MODEL) {
        const unsigned parts =
            SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_HASH | sound_model_flags(sound);
        if (!sink->reopened && open_codec(&sink->reopened, settings, sink->name, parts, error) < 0)
            return -1;
        result = speechcodec_decoder_create(&sink->decoder, sink->reopened, flags);
    }
    return result < 0 ? FAIL(error, "cannot decode: %s", speechcodec_strerror(result)) : 0;
}

static int prepare_writer(DecodingSink *sink, AudioFormat source)
{
    if (sink->job->output_format == FORMAT_PNG)
        return picture_begin(sink->writer, source.rate);
    if (!sink->writer)
        sink->writer = audio_writer_create(sink->output, sink->job->output_format,
                                           sink->job->sample_format, source);
    return sink->writer ? 0 : -1;
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    DecodingSink *sink = (DecodingSink *)base;
    release_stream(sink);
    sink->stream = stream;
    sink->written = 0;
    if (prepare_writer(sink, stream->format) < 0 || create_decoder(sink) < 0)
        return -1;
    const AudioFormat decoded = {speechcodec_decoder_get(sink->decoder, SPEECHCODEC_RATE),
                                 speechcodec_decoder_get(sink->decoder, SPEECHCODEC_CHANNELS)};
    sink->decoded = calloc(speechcodec_decoder_get(sink->decoder, SPEECHCODEC_FRAME_SAMPLES),
                           decoded.channels * sizeof(float));
    sink->converter = converter_create(decoded, sink->writer->format, write_audio, sink);
    if (!sink->decoded || !sink->converter)
        return FAIL_NO_MEMORY(sink->output->error);
    converter_use_cpu(sink->converter, codec_cpu(sink->model));
    return 0;
}

static int play(DecodingSink *sink, int count)
{
    if (count < 0)
        return FAIL(sink->output->error, "cannot decode: %s", speechcodec_strerror(count));
    return converter_push(sink->converter, sink->decoded, count);
}

static int frame(FrameSink *base, const uint16_t *codes)
{
    DecodingSink *sink = (DecodingSink *)base;
    const CodedStream *stream = sink->stream;
    speechcodec_decoder_set_bandwidth(sink->decoder, stream->bandwidth ? stream->bandwidth
                                                                       : stream->format.rate / 2);
    const bool lost = random_fraction(&sink->random) < sink->job->loss;
    return play(sink, speechcodec_decode(sink->decoder, lost ? NULL : codes, stream->codebooks,
                                         sink->decoded));
}

static int end(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    for (int count; (count = speechcodec_decode_finish(sink->decoder, sink->decoded)) != 0;)
        if (play(sink, count) < 0)
            return -1;
    return converter_finish(sink->converter);
}

static int finish(FrameSink *base)
{
    AudioWriter *writer = ((DecodingSink *)base)->writer;
    return writer->finish(writer);
}

static void destroy(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    release_stream(sink);
    speechcodec_model_close(sink->reopened);
    if (sink->writer)
        sink->writer->destroy(sink->writer);
    free(sink);
}

FrameSink *audio_sink_create(Output *output, const SpeechcodecModel *model, const char *name,
                             const Job *job, const Input *input, AudioWriter *writer)
{
    DecodingSink *sink =
        sink_create(sizeof *sink, (FrameSink){begin, frame, end, finish, destroy}, output->error);
    if (!sink) {
        if (writer)
            writer->destroy(writer);
        return NULL;
    }
    sink->output = output;
    sink->model = model;
    sink->name = name;
    sink->job = job;
    sink->writer = writer;
    sink->batch_flag = batch_flag(input);
    sink->random = job->seed;
    return &sink->base;
}
