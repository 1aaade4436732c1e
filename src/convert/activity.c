/* The format activity: the speech detector's result for each frame, as text. */
#include <stdlib.h>

#include "src/convert/stages.h"

typedef struct {
    AudioWriter base;
    Output *output;
    SpeechcodecPcmEncoder *encoder;
    double frame_seconds;
    int64_t frames;
} ActivityWriter;

static int write_line(void *context, const SpeechcodecFrame *frame)
{
    ActivityWriter *writer = context;
    return output_print(writer->output, "%.2f\t%.4f\n",
                        (double)writer->frames++ * writer->frame_seconds, frame->activity);
}

static int write_samples(AudioWriter *base, const float *samples, size_t count)
{
    return encode_piece(((ActivityWriter *)base)->encoder, samples, count, write_line, base);
}

static int finish(AudioWriter *base)
{
    return write_samples(base, NULL, 0);
}

static void destroy(AudioWriter *base)
{
    speechcodec_pcm_encoder_destroy(((ActivityWriter *)base)->encoder);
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
        result = speechcodec_pcm_encoder_create(&writer->encoder, model, format.rate,
                                                format.channels, SPEECHCODEC_DETECT_SPEECH);
    }
    if (check_encoder(result, model, output->error) == 0)
        return (AudioWriter *)writer;
    free(writer);
    return NULL;
}
