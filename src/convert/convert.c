/* speechd --file: joins a source of frames to a sink. */
#include <unistd.h>

#include "src/convert/activity.h"
#include "src/convert/audio_sink.h"
#include "src/convert/audio_source.h"
#include "src/convert/picture.h"
#include "src/convert/progress.h"
#include "src/io/descriptor.h"
#include "src/store/opening.h"

typedef struct {
    const Job *job;
    Input *input;
    Output output;
    Detection detection;
    SpeechcodecModel *model;
    SpeechcodecModel *detector; /* if speech detection is wanted, and `model` has none */
    FrameSink *sink;
    const AudioSink *original;
} Conversion;

static FrameSink *create_sink(Conversion *conversion)
{
    Output *output = &conversion->output;
    AudioWriter *listener = NULL;
    switch (conversion->job->output_format) {
    case FORMAT_SPCH:
        return spch_writer_create(output, conversion->model);
    case FORMAT_NPY:
        return npy_writer_create(output);
    case FORMAT_PACKETS:
        return packet_writer_create(output);
    case FORMAT_PNG:
        listener = picture_create(output, &conversion->original);
        return listener ? audio_sink_create(output, conversion->model, conversion->job, listener)
                        : NULL;
    case FORMAT_ACTIVITY:
        if (!conversion->detection.read_codes)
            return activity_sink_create(output, conversion->model);
        listener = activity_listener_create(output, conversion->detector ? conversion->detector
                                                                         : conversion->model);
        return listener ? audio_sink_create(output, conversion->model, conversion->job, listener)
                        : NULL;
    default:
        return audio_sink_create(output, conversion->model, conversion->job, NULL);
    }
}

static bool is_count_stored(const Detection *detection)
{
    return detection->read_codes && detection->read_codes != read_packets;
}

/* What the conversion can do without, as flags of the model. */
static unsigned unused_parts(const Conversion *conversion)
{
    const int format = conversion->job->output_format;
    const bool from_codes = conversion->detection.read_codes;
    const bool to_codes = format == FORMAT_SPCH || format == FORMAT_NPY || format == FORMAT_PACKETS;
    const bool named = format == FORMAT_SPCH || conversion->detection.read_codes == read_spch;
    return (from_codes && format != FORMAT_ACTIVITY ? SPEECHCODEC_NO_ENCODER : 0) |
           (to_codes ? SPEECHCODEC_NO_DECODER : 0) | (named ? 0 : SPEECHCODEC_NO_HASH);
}

static int open_models(Conversion *conversion, Error *error)
{
    const Job *job = conversion->job;
    const Detection *detection = &conversion->detection;
    if (open_model_for(&conversion->model, detection, conversion->input, job,
                       unused_parts(conversion)) < 0)
        return -1;
    if (job->output_format == FORMAT_ACTIVITY &&
        open_detector(&conversion->detector, conversion->model, job->settings, error) < 0)
        return -1;
    if (conversion->detector && !detection->read_codes) {
        speechcodec_model_close(conversion->model);
        conversion->model = conversion->detector;
        conversion->detector = NULL;
    }
    return is_count_stored(detection) && !job->codebooks_chosen
               ? 0
               : settings_check_codebooks(job->settings, conversion->model, error);
}

static int pump(Conversion *conversion)
{
    const Job *job = conversion->job;
    const Detection *detection = &conversion->detection;
    Progress progress;
    const CodeSource source = {
        .input = conversion->input,
        .model = conversion->model,
        .codebooks = is_count_stored(detection) && !job->codebooks_chosen
                         ? 0
                         : job->settings->codec.codebooks,
        .sink =
            isatty(conversion->output.descriptor)
                ? conversion->sink
                : progress_wrap(&progress, conversion->sink, conversion->input, conversion->model),
    };
    const int result = detection->read_codes
                           ? detection->read_codes(&source)
                           : code_audio(&source, detection, job, conversion->original);
    /* To a reader, a read error looks like the end of the input. */
    return result < 0 || error_is_set(conversion->input->error) ? -1
                                                                : source.sink->finish(source.sink);
}

static int run(Conversion *conversion, Error *error)
{
    const Job *job = conversion->job;
    if (output_open(&conversion->output, job->output_path, conversion->input, error) < 0)
        return -1;
    const int descriptor = conversion->output.descriptor;
    const bool serial = job->output_format == FORMAT_PACKETS && is_raw_line(descriptor);
    if (job->output_format != FORMAT_ACTIVITY && !serial &&
        output_refuse_terminal(&conversion->output) < 0)
        return -1;
    if (detect_input(&conversion->detection, conversion->input, job) < 0 ||
        open_models(conversion, error) < 0)
        return -1;
    conversion->sink = create_sink(conversion);
    return !conversion->sink || pump(conversion) < 0 ? -1 : output_commit(&conversion->output);
}

int convert_file(const Job *job, Error *error)
{
    Conversion conversion = {.job = job, .input = input_open(job->input_path, error)};
    if (!conversion.input)
        return -1;
    const int result = run(&conversion, error);
    if (conversion.sink)
        conversion.sink->destroy(conversion.sink);
    speechcodec_model_close(conversion.model);
    speechcodec_model_close(conversion.detector);
    output_close(&conversion.output);
    input_close(conversion.input);
    return result;
}
