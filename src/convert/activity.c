#include "src/convert/activity.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/formats/coded/encoding.h"

typedef struct {
    Output *output;
    double frame_seconds;
    int64_t frames;
} Lines;

static int write_line(void *context, const uint16_t *codes, float activity)
{
    (void)codes;
    Lines *lines = context;
    return output_print(lines->output, "%.2f\t%.4f\n",
                        (double)lines->frames++ * lines->frame_seconds, activity);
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
            {format, listen_to, finish, destroy}, {output, frame_seconds(model), 0}, NULL};
        listener->encoding =
            encoding_create(model, SPEECHCODEC_DETECT_SPEECH, format, write_line, &listener->lines);
        if (listener->encoding)
            return &listener->base;
    }
    free(listener);
    error_describe(output->error, "out of memory");
    return NULL;
}
