/* The format activity: the speech detector's result for each frame, as text. */
#include <stdlib.h>

#include "src/convert/stages.h"

typedef struct {
    AudioWriter base;
    Output *output;
    SpeechcodecRecorder *recorder;
    double frame_seconds;
    int64_t frames;
} ActivityWriter;

static int write_line(void *context, const SpeechcodecFrame *frame, const SpeechcodecExtras *extras)
{
    (void)extras;
    ActivityWriter *writer = context;
    return output_print(writer->output, "%.2f\t%.4f\n",
                        (double)writer->frames++ * writer->frame_seconds, frame->activity);
}

static int write_samples(AudioWriter *base, const float *samples, size_t count)
{
    return speechcodec_record(((ActivityWriter *)base)->recorder, samples, count) < 0 ? -1 : 0;
}

static int finish(AudioWriter *base)
{
    return speechcodec_record_finish(((ActivityWriter *)base)->recorder) < 0 ? -1 : 0;
}

static void destroy(AudioWriter *base)
{
    speechcodec_recorder_destroy(((ActivityWriter *)base)->recorder);
    free(base);
}

AudioWriter *activity_writer_create(Output *output, const SpeechcodecModel *model)
{
    const AudioFormat format = codec_format(model);
    ActivityWriter *writer = malloc(sizeof *writer);
    int result = SPEECHCODEC_NO_MEMORY;
    if (writer) {
        *writer = (ActivityWriter){
            {format, write_samples, finish, destroy}, output, NULL, frame_seconds(model), 0};
        result = speechcodec_recorder_create(
            &writer->recorder, model, &(SpeechcodecSink){.frame = write_line, .context = writer},
            format.rate, format.channels, SPEECHCODEC_DETECT_SPEECH);
    }
    if (check_encoder(result, model, output->error) == 0)
        return (AudioWriter *)writer;
    free(writer);
    return NULL;
}
