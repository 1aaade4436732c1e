#include "src/convert/activity.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/codes/encoding.h"

typedef struct {
    Output *output;
    double frame_seconds, origin;
    int64_t frames; /* since `origin` */
} Lines;

static int write_line(void *context, const uint16_t *codes, float activity)
{
    (void)codes;
    Lines *lines = context;
    char line[64];
    const double start = lines->origin + (double)lines->frames++ * lines->frame_seconds;
    return output_write(lines->output, line,
                        snprintf(line, sizeof line, "%.2f\t%.4f\n", start, activity));
}

typedef struct {
    FrameSink base;
    Lines lines;
    const Stream *stream;
} ActivitySink;

static int begin(FrameSink *base, const Stream *stream)
{
    ((ActivitySink *)base)->stream = stream;
    return 0;
}

static int frame(FrameSink *base, const uint16_t *codes)
{
    ActivitySink *sink = (ActivitySink *)base;
    return write_line(&sink->lines, codes, sink->stream->activity);
}

static int end(FrameSink *base)
{
    ActivitySink *sink = (ActivitySink *)base;
    sink->lines.origin += (double)sink->stream->length / sink->stream->format.rate;
    sink->lines.frames = 0;
    return 0;
}

FrameSink *activity_sink_create(Output *output, const SpeechcodecModel *model)
{
    ActivitySink *sink = sink_create(
        sizeof *sink, (FrameSink){begin, frame, end, sink_do_nothing, sink_free}, output->error);
    if (sink)
        sink->lines = (Lines){output, frame_seconds(model), 0, 0};
    return (FrameSink *)sink;
}

typedef struct {
    AudioWriter base;
    Lines lines;
    Encoding *encoding;
} Listener;

static int listen_to(AudioWriter *base, const float *samples, size_t count)
{
    return encoding_push(((Listener *)base)->encoding, samples, count);
}

static int finish(AudioWriter *base)
{
    return encoding_finish(((Listener *)base)->encoding);
}

static void destroy(AudioWriter *base)
{
    encoding_destroy(((Listener *)base)->encoding);
    free(base);
}

AudioWriter *activity_listener_create(Output *output, const SpeechcodecModel *model)
{
    const AudioFormat format = codec_format(model);
    Listener *listener = malloc(sizeof *listener);
    if (listener) {
        *listener = (Listener){
            {format, listen_to, finish, destroy}, {output, frame_seconds(model), 0, 0}, NULL};
        listener->encoding =
            encoding_create(model, SPEECHCODEC_DETECT_SPEECH, format, write_line, &listener->lines);
        if (listener->encoding)
            return &listener->base;
    }
    free(listener);
    error_describe(output->error, "out of memory");
    return NULL;
}
