#include "src/convert/audio_sink.h"

#include <stdlib.h>

#include "dsp/random.h"
#include "dsp/resampler.h"

typedef struct {
    FrameSink base;
    Output *output;
    const SpeechcodecModel *model;
    const Job *job;
    AudioWriter *writer;
    uint64_t random;
    const Stream *stream;
    SpeechcodecDecoder *decoder;
    Resampler *resampler;
    int64_t written; /* of this stream */
    float decoded[];
} DecodingSink;

static int write_mono(void *context, const float *samples, size_t count)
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
    for (size_t start = 0; start < count; start += AUDIO_PIECE) {
        float interleaved[AUDIO_PIECE * MAX_CHANNELS];
        const size_t frames = count - start < AUDIO_PIECE ? count - start : AUDIO_PIECE;
        copy_to_channels(interleaved, samples + start, frames, format.channels);
        if (sink->writer->write(sink->writer, interleaved, frames) < 0)
            return -1;
    }
    return 0;
}

static void release_stream(DecodingSink *sink)
{
    speechcodec_decoder_destroy(sink->decoder);
    resampler_destroy(sink->resampler);
    sink->decoder = NULL;
    sink->resampler = NULL;
}

static int open_writer(DecodingSink *sink, AudioFormat wanted)
{
    sink->writer = audio_writer_create(sink->output, sink->job->output_format,
                                       sink->job->sample_format, wanted);
    if (!sink->writer)
        return -1;
    const AudioFormat format = sink->writer->format;
    if (format.rate != wanted.rate)
        log_note("%s: the format cannot hold %d Hz, so it gets %d Hz", sink->output->name,
                 wanted.rate, format.rate);
    if (format.channels != wanted.channels)
        log_note("%s: the format cannot hold %d channels, so it gets %d", sink->output->name,
                 wanted.channels, format.channels);
    return 0;
}

static int begin(FrameSink *base, const Stream *stream)
{
    DecodingSink *sink = (DecodingSink *)base;
    if (!sink->writer && open_writer(sink, stream->format) < 0)
        return -1;
    release_stream(sink);
    sink->stream = stream;
    sink->written = 0;
    sink->resampler = resampler_create(speechcodec_model_get(sink->model, SPEECHCODEC_RATE),
                                       sink->writer->format.rate, write_mono, sink);
    if (!sink->resampler ||
        speechcodec_decoder_create(&sink->decoder, sink->model,
                                   settings_decoder_flags(sink->job->settings)) < 0)
        return FAIL_NO_MEMORY(sink->output->error);
    return 0;
}

static int play(DecodingSink *sink, int count)
{
    if (count < 0)
        return FAIL(sink->output->error, "cannot decode: %s", speechcodec_strerror(count));
    return resampler_push(sink->resampler, sink->decoded, count);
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
               : resampler_finish(sink->resampler);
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
    const size_t size = sizeof(DecodingSink) +
                        speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES) * sizeof(float);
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
