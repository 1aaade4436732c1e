#include "src/convert/audio_sink.h"

#include <stdlib.h>

#include "dsp/random.h"
#include "src/formats/audio/converter.h"

typedef struct {
    FrameSink base;
    Output *output;
    const SpeechcodecModel *model;
    const Job *job;
    AudioWriter *writer;
    uint64_t random;
    const Stream *stream;
    SpeechcodecDecoder *decoder;
    Converter *converter;
    int64_t written; /* of this stream */
    float decoded[];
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
    sink->decoder = NULL;
    sink->converter = NULL;
}

static int begin(FrameSink *base, const Stream *stream)
{
    DecodingSink *sink = (DecodingSink *)base;
    if (!sink->writer)
        sink->writer = audio_writer_create(sink->output, sink->job->output_format,
                                           sink->job->sample_format, stream->format);
    if (!sink->writer)
        return -1;
    release_stream(sink);
    sink->stream = stream;
    sink->written = 0;
    sink->converter =
        converter_create(codec_format(sink->model), sink->writer->format, write_audio, sink);
    if (!sink->converter ||
        speechcodec_decoder_create(&sink->decoder, sink->model,
                                   settings_decoder_flags(sink->job->settings)) < 0)
        return FAIL_NO_MEMORY(sink->output->error);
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
    const bool lost = random_fraction(&sink->random) < sink->job->loss;
    return play(sink, speechcodec_decode(sink->decoder, lost ? NULL : codes,
                                         sink->stream->codebooks, sink->decoded));
}

static int end(FrameSink *base)
{
    DecodingSink *sink = (DecodingSink *)base;
    return play(sink, speechcodec_decode_finish(sink->decoder, sink->decoded)) < 0
               ? -1
               : converter_finish(sink->converter);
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
    if (sink->writer)
        sink->writer->destroy(sink->writer);
    free(sink);
}

FrameSink *audio_sink_create(Output *output, const SpeechcodecModel *model, const Job *job,
                             AudioWriter *writer)
{
    const size_t size = sizeof(DecodingSink) + frame_values(model) * sizeof(float);
    DecodingSink *sink =
        sink_create(size, (FrameSink){begin, frame, end, finish, destroy}, output->error);
    if (!sink) {
        if (writer)
            writer->destroy(writer);
        return NULL;
    }
    sink->output = output;
    sink->model = model;
    sink->job = job;
    sink->writer = writer;
    sink->random = job->seed;
    return &sink->base;
}
