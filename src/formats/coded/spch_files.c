/* Connects the library's .spch reader and writer to inputs, outputs and frame sinks. */
#include <stdlib.h>
#include <string.h>

#include "src/base/input.h"
#include "src/container/tags.h"
#include "src/formats/coded/frame_sink.h"

static ptrdiff_t read_bytes(void *input, void *bytes, size_t size)
{
    return (ptrdiff_t)input_read(input, bytes, size);
}

static void warn(void *input, const char *message)
{
    input_warn(input, "%s", message);
}

static int pass_begin(const CodeSource *source, CodedStream *stream, SpeechcodecReader *reader,
                      double sought)
{
    const SpeechcodecStream *read = speechcodec_reader_stream(reader);
    const double start = speechcodec_reader_stream_start(reader);
    Tags *tags = source->input->tags;
    if (tags)
        tags_clear(tags);
    for (const char *tag = NULL; tags && (tag = speechcodec_reader_next_tag(reader, tag));)
        tags_add_pair(tags, text_of(tag));
    *stream = stream_of_codes(source, read->codebooks);
    stream->format = (AudioFormat){read->rate, read->channels};
    stream->version = read->version;
    stream->origin = sought > start ? sought : start;
    stream->skipped = stream->origin - start;
    return source->sink->begin(source->sink, stream);
}

static int pass_event(const CodeSource *source, CodedStream *stream, SpeechcodecReader *reader,
                      int event, const SpeechcodecFrame *frame)
{
    FrameSink *sink = source->sink;
    stream->length = speechcodec_reader_stream(reader)->length;
    stream->opus.size = speechcodec_reader_opus(reader, &stream->opus.bytes);
    if (event == SPEECHCODEC_END)
        return sink->end(sink);
    if (frame->codebooks)
        stream->bandwidth = frame->bandwidth;
    return sink->frame(sink, frame->codebooks ? frame->codes : NULL);
}

static int pass_events(const CodeSource *source, SpeechcodecReader *reader)
{
    CodedStream stream;
    SpeechcodecFrame frame;
    /* A seek that fails makes the next read fail too. */
    const double sought =
        source->unwanted > 0 ? speechcodec_reader_seek(reader, source->unwanted) : 0;
    int event;
    while ((event = speechcodec_read(reader, &frame)) > 0)
        if ((event == SPEECHCODEC_BEGIN ? pass_begin(source, &stream, reader, sought)
                                        : pass_event(source, &stream, reader, event, &frame)) < 0)
            return -1;
    if (source->skipped)
        *source->skipped = sought;
    if (event == 0)
        return 0;
    return INPUT_FAIL(source->input, "%s%s", speechcodec_reader_error(reader),
                      event == SPEECHCODEC_WRONG_MODEL ? "; name that model with --model" : "");
}

int read_spch(const CodeSource *source)
{
    const SpeechcodecSource bytes = {.read = read_bytes,
                                     .warn = warn,
                                     .context = source->input,
                                     .size = input_lookahead(source->input).size};
    SpeechcodecReader *reader;
    if (speechcodec_reader_create(&reader, source->model, &bytes) < 0)
        return FAIL_NO_MEMORY(source->input->error);
    const int result = pass_events(source, reader);
    speechcodec_reader_destroy(reader);
    return result;
}

typedef struct {
    FrameSink base;
    Output *output;
    SpeechcodecWriter *writer;
    int version;
    const CodedStream *stream;
} SpchSink;

static int write_bytes(void *output, const void *bytes, size_t size)
{
    return output_write(output, bytes, size);
}

static int check(const SpchSink *sink, int result)
{
    return result < 0 ? FAIL(sink->output->error, "cannot write the stream: %s",
                             speechcodec_strerror(result))
                      : 0;
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    SpchSink *sink = (SpchSink *)base;
    const SpeechcodecStream header = {.version = sink->version,
                                      .rate = stream->format.rate,
                                      .channels = stream->format.channels,
                                      .codebooks = stream->codebooks};
    sink->stream = stream;
    int result = speechcodec_writer_begin(sink->writer, &header);
    for (const char *tag = NULL; result == 0 && (tag = tags_next(stream->tags, tag));)
        result = speechcodec_writer_add_tag(sink->writer, tag);
    return check(sink, result);
}

static int frame(FrameSink *base, const uint16_t *codes)
{
    const SpchSink *sink = (SpchSink *)base;
    SpeechcodecFrame whole = {.codebooks = codes ? sink->stream->codebooks : 0,
                              .bandwidth = sink->stream->bandwidth};
    if (codes)
        memcpy(whole.codes, codes, whole.codebooks * sizeof *codes);
    const Bytes opus = sink->stream->opus;
    if (opus.size > 0 &&
        check(sink, speechcodec_writer_add_opus(sink->writer, opus.bytes, opus.size)) < 0)
        return -1;
    return check(sink, speechcodec_write(sink->writer, &whole, 1));
}

static int end(FrameSink *base)
{
    const SpchSink *sink = (SpchSink *)base;
    return check(sink, speechcodec_writer_end(sink->writer, sink->stream->length));
}

static void destroy(FrameSink *base)
{
    speechcodec_writer_destroy(((SpchSink *)base)->writer);
    free(base);
}

FrameSink *spch_writer_create(Output *output, const SpeechcodecModel *model, int version)
{
    SpchSink *sink = sink_create(
        sizeof *sink, (FrameSink){begin, frame, end, sink_do_nothing, destroy}, output->error);
    if (!sink)
        return NULL;
    sink->output = output;
    sink->version = version;
    if (check(sink, speechcodec_writer_create(&sink->writer, model, write_bytes, output)) == 0)
        return &sink->base;
    free(sink);
    return NULL;
}
