/* Connects the library's .spch reader and writer to inputs, outputs and frame sinks. */
#include <stdlib.h>

#include "src/base/input.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/tags/cover.h"

static ptrdiff_t read_bytes(void *input, void *bytes, size_t size)
{
    return (ptrdiff_t)input_read(input, bytes, size);
}

static void take_tags(Tags *tags, const SpeechcodecReader *reader)
{
    tags_clear(tags);
    for (const char *tag = NULL; (tag = speechcodec_reader_next_tag(reader, tag));)
        tags_add_pair(tags, text_of(tag));
    if (!tags->cover)
        return;
    cover_clear(tags->cover);
    Bytes picture;
    if ((picture.size = speechcodec_reader_picture(reader, &picture.bytes)) > 0)
        cover_offer_block(tags, picture);
}

static int pass_begin(const CodeSource *source, CodedStream *stream, SpeechcodecReader *reader,
                      double sought)
{
    const SpeechcodecStream *read = speechcodec_reader_stream(reader);
    const double start = speechcodec_reader_stream_start(reader);
    if (source->input->tags)
        take_tags(source->input->tags, reader);
    *stream = stream_of_codes(speechcodec_reader_model(reader), read->codebooks);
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
    speechcodec_reader_extras(reader, &stream->extras);
    return event == SPEECHCODEC_END ? sink->end(sink) : sink->frame(sink, frame);
}

static int pass_events(const CodeSource *source, SpeechcodecReader *reader)
{
    CodedStream stream = {0};
    SpeechcodecFrame frame;
    /* A seek that fails makes the next read fail too. */
    const double sought =
        source->unwanted > 0 ? speechcodec_reader_seek(reader, source->unwanted) : 0;
    int event;
    /* A beginning is passed on with the event after it, since the picture lies between the two. */
    for (bool begins = false; (event = speechcodec_read(reader, &frame)) > 0;
         begins = event == SPEECHCODEC_BEGIN)
        if ((begins && pass_begin(source, &stream, reader, sought) < 0) ||
            (event != SPEECHCODEC_BEGIN && pass_event(source, &stream, reader, event, &frame) < 0))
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
                                     .warn = warn_of_input,
                                     .context = source->input,
                                     .size = input_lookahead(source->input).size};
    SpeechcodecReader *reader;
    if (speechcodec_reader_create(&reader, source->model, &bytes) < 0)
        return FAIL_NO_MEMORY(source->input->error);
    speechcodec_reader_follow_models(reader, source->find, source->find_context);
    const int result = pass_events(source, reader);
    speechcodec_reader_destroy(reader);
    return result;
}

typedef struct {
    FrameSink base;
    Output *output;
    SpeechcodecWriter *writer;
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

static int add_picture(SpeechcodecWriter *writer, const Cover *cover)
{
    size_t size;
    uint8_t *block = cover_make_block(cover, &size);
    const int result =
        block ? speechcodec_writer_add_picture(writer, block, size) : SPEECHCODEC_NO_MEMORY;
    free(block);
    return result;
}

static int begin(FrameSink *base, const CodedStream *stream)
{
    SpchSink *sink = (SpchSink *)base;
    const SpeechcodecStream header = {.rate = stream->format.rate,
                                      .channels = stream->format.channels,
                                      .codebooks = stream->codebooks};
    sink->stream = stream;
    speechcodec_writer_destroy(sink->writer);
    sink->writer = NULL;
    int result = speechcodec_writer_create(&sink->writer, stream->model, write_bytes, sink->output);
    if (check_encoder(result, stream->model, sink->output->error) < 0)
        return -1;
    result = speechcodec_writer_begin(sink->writer, &header);
    for (const char *tag = NULL; result == 0 && (tag = tags_next(stream->tags, tag));)
        result = speechcodec_writer_add_tag(sink->writer, tag);
    if (result == 0 && cover_of(stream->tags))
        result = add_picture(sink->writer, cover_of(stream->tags));
    return check(sink, result);
}

static int write_frame(FrameSink *base, const SpeechcodecFrame *frame)
{
    const SpchSink *sink = (SpchSink *)base;
    if (check(sink, speechcodec_writer_add_extras(sink->writer, &sink->stream->extras)) < 0)
        return -1;
    return check(sink, speechcodec_write(sink->writer, frame, 1));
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

FrameSink *spch_writer_create(Output *output)
{
    SpchSink *sink =
        sink_create(sizeof *sink, (FrameSink){begin, write_frame, end, sink_do_nothing, destroy},
                    output->error);
    if (sink)
        sink->output = output;
    return (FrameSink *)sink;
}
