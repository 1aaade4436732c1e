/* speechd --file: joins a source of frames or of audio to a sink. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/convert/activity.h"
#include "src/convert/audio_sink.h"
#include "src/convert/editor.h"
#include "src/convert/interruption.h"
#include "src/convert/progress.h"
#include "src/formats/audio/writer.h"
#include "src/formats/coded/audio_source.h"
#include "src/formats/picture/picture.h"
#include "src/formats/radio/kiss_file.h"
#include "src/settings/sound.h"
#include "src/speech/stt/transcript.h"
#include "src/store/opening.h"

const char *const format_names[] = {CODEC_FORMAT_NAMES, "txt", "srt", "vtt", "json", NULL};

typedef struct {
    const Job *job;
    Input *input;
    Output *output;
    Detection detection;
    RecognitionModels recognition;
    const SpeechcodecModel *model;
    /* The models that this conversion opened itself, because the job had none. */
    SpeechcodecModel *own_model, *own_detector;
    Recognizer *own_recognizer;
    AudioWriter *listener; /* for results derived from audio: pictures, activity and transcripts */
    FrameSink *sink;
    Editor *editor;
    const AudioSink *original;
} Conversion;

/* Activity and transcripts need no codec, unless the input is codes. */
static bool is_heard(int format)
{
    return format >= FORMAT_ACTIVITY;
}

static bool is_count_stored(const Detection *detection)
{
    return detection->read_codes && detection->read_codes != read_packets;
}

/* Bare codes name no model, so a settings file must not change what they mean. */
static bool needs_builtin(const Detection *detection, const Job *job)
{
    return detection->read_codes == read_npy || detection->read_codes == read_packets ||
           strcmp(detection->header.model, FIRST_MODEL) == 0 ||
           (!detection->read_codes &&
            (job->output_format == FORMAT_NPY || job->output_format == FORMAT_PACKETS));
}

/* A stream that names a published codec uses that one, unless codec.model is of the same family. */
const char *codec_for(const Detection *detection, const Job *job)
{
    const char *configured = job->settings->codec.model;
    const PublishedModel *named = catalogue_find(detection->header.model);
    if (job->model_chosen)
        return configured;
    if (named && named->kind == MODEL_CODEC && kind_of_model(configured) != MODEL_CODEC)
        return named->name;
    return needs_builtin(detection, job) ? FIRST_MODEL : configured;
}

/* The flags for speechcodec_model_open() that leave out what this conversion does not need. */
static unsigned choose_parts(const Conversion *conversion)
{
    const int format = conversion->job->output_format;
    const Sound sound = job_sound(conversion->job, conversion->detection.header.version);
    const bool named = format == FORMAT_SPCH || format == FORMAT_KISS ||
                       detection_names_model(&conversion->detection);
    return (conversion->detection.read_codes
                ? SPEECHCODEC_NO_ENCODER
                : denoise_model_flags(conversion->job->settings, false)) |
           (is_coded_format(format) ? SPEECHCODEC_NO_DECODER : sound_model_flags(sound)) |
           (named ? 0 : SPEECHCODEC_NO_HASH);
}

static int find_codec(Conversion *conversion, Error *error)
{
    const Job *job = conversion->job;
    const Detection *detection = &conversion->detection;
    const char *name = codec_for(detection, job);
    conversion->model = strcmp(name, job->settings->codec.model) == 0 ? job->codec : NULL;
    if (!conversion->model && open_codec(&conversion->own_model, job->settings, name,
                                         choose_parts(conversion), error) < 0)
        return -1;
    conversion->model = conversion->model ? conversion->model : conversion->own_model;
    if (check_headless(detection, conversion->input, conversion->model) < 0 ||
        (!is_coded_format(job->output_format) &&
         sound_check(job->settings, conversion->model, error) < 0))
        return -1;
    if (detection->read_codes && job->denoise_chosen)
        input_warn(conversion->input, "it is already coded, so its noise stays; denoise the "
                                      "recording that it was made from");
    return is_count_stored(detection) && !job->codebooks_chosen
               ? 0
               : check_codebooks(job->settings, conversion->model, error);
}

static int find_recognition_models(Conversion *conversion, Error *error)
{
    const Job *job = conversion->job;
    RecognitionModels *recognition = &conversion->recognition;
    *recognition = job->recognition;
    if (!recognition->listening.language)
        recognition->listening.language = job->settings->recognizer.language;
    recognition->listening.stopper = job->stopper;
    recognition->listening.source = conversion->input->quiet ? NULL : conversion->input->name;
    if (!recognition->detector &&
        open_detector(&conversion->own_detector, job->settings, error) < 0)
        return -1;
    recognition->detector =
        recognition->detector ? recognition->detector : conversion->own_detector;
    if (!recognition->recognizer && job->output_format != FORMAT_ACTIVITY)
        recognition->recognizer = conversion->own_recognizer =
            recognizer_open(job->settings, error);
    return error_is_set(error) ? -1 : 0;
}

static FrameSink *create_sink(Conversion *conversion)
{
    Output *output = conversion->output;
    AudioWriter *listener = conversion->listener;
    conversion->listener = NULL;
    switch (conversion->job->output_format) {
    case FORMAT_SPCH:
        return spch_writer_create(output, conversion->model, conversion->job->stream_version);
    case FORMAT_NPY:
        return npy_writer_create(output);
    case FORMAT_PACKETS:
        return packet_writer_create(output);
    case FORMAT_KISS:
        return kiss_writer_create(output, conversion->model, &conversion->job->settings->radio);
    default:
        return audio_sink_create(output, conversion->model,
                                 codec_for(&conversion->detection, conversion->job),
                                 conversion->job, conversion->input, listener);
    }
}

static int pump_frames(Conversion *conversion, Progress *progress)
{
    const Job *job = conversion->job;
    const Detection *detection = &conversion->detection;
    conversion->sink = create_sink(conversion);
    if (!conversion->sink)
        return -1;
    CodeSource source = {
        .input = conversion->input,
        .model = conversion->model,
        .codebooks = is_count_stored(detection) && !job->codebooks_chosen
                         ? 0
                         : job->settings->codec.codebooks,
        .sink = progress_wrap(progress, conversion->sink, conversion->model),
        .radio = &job->settings->radio,
    };
    conversion->editor = editor_insert(&source, job, detection->read_codes);
    if (!conversion->editor)
        return -1;
    if (detection->read_codes && job->input.keep_music && !conversion->input->quiet)
        log_note("%s: it is already coded, so --keep-music changes nothing",
                 conversion->input->name);
    const int result = detection->read_codes
                           ? detection->read_codes(&source)
                           : code_audio(&source, detection, &job->input, conversion->original);
    /* To a reader, a read error looks like the end of the input. */
    return editor_conclude(conversion->editor, result) < 0 || error_is_set(conversion->input->error)
               ? -1
               : source.sink->finish(source.sink);
}

typedef struct {
    Adapter adapter;
    Progress *progress;
    int rate;
} Relay;

static int begin_relay(void *context, AudioFormat format)
{
    Relay *relay = context;
    relay->rate = format.rate;
    return adapter_begin(&relay->adapter, format);
}

static int relay_samples(void *context, const float *interleaved, size_t frames)
{
    Relay *relay = context;
    return progress_advance(relay->progress, (double)frames / relay->rate) < 0
               ? -1
               : adapter_push(&relay->adapter, interleaved, frames);
}

/* Passes audio on uncoded, and finishes `writer`. */
static int relay_audio(AudioWriter *writer, const Detection *detection, Progress *progress)
{
    Input *input = progress->input;
    Relay relay = {.adapter = {.writer = writer, .error = input->error}, .progress = progress};
    AudioReader reader = {.input = input, .sink = {begin_relay, relay_samples, &relay}};
    const bool read = read_detected_audio(detection, &reader, &progress->job->input) == 0 &&
                      !error_is_set(input->error);
    const int result = read ? adapter_finish(&relay.adapter) : -1;
    adapter_release(&relay.adapter);
    return result;
}

static int run(Conversion *conversion, Error *error)
{
    const Job *job = conversion->job;
    const int format = job->output_format;
    if (detect_input(&conversion->detection, conversion->input, &job->input) < 0)
        return -1;
    const bool coded =
        conversion->detection.read_codes || !(is_heard(format) || job->plays_uncoded);
    if ((coded && find_codec(conversion, error) < 0) ||
        (is_heard(format) && find_recognition_models(conversion, error) < 0))
        return -1;
    if (job->player)
        conversion->listener = job->player;
    else if (format == FORMAT_PNG)
        conversion->listener = picture_create(conversion->output, &conversion->original);
    else if (format == FORMAT_ACTIVITY)
        conversion->listener =
            activity_listener_create(conversion->output, conversion->recognition.detector);
    else if (is_heard(format))
        conversion->listener = transcript_writer_create(
            conversion->output, format - FORMAT_TRANSCRIPT, &conversion->recognition);
    Progress progress = progress_begin(job, conversion->input,
                                       !job->is_one_of_many && !job->player &&
                                           !isatty(conversion->output->descriptor));
    if (error_is_set(error) ||
        (coded ? pump_frames(conversion, &progress)
               : relay_audio(conversion->listener, &conversion->detection, &progress)) < 0)
        return -1;
    progress_end(&progress);
    return 0;
}

int convert_stream(const Job *job, Input *input, Output *output)
{
    Conversion conversion = {.job = job, .input = input, .output = output};
    input->stopper = job->stopper;
    Tags *tags = job_holds_tags(job) ? input->tags = calloc(1, sizeof *tags) : NULL;
    const int result = job_holds_tags(job) && !tags ? FAIL_NO_MEMORY(input->error)
                                                    : run(&conversion, input->error);
    input->tags = NULL;
    free(tags);
    free(conversion.editor);
    if (conversion.sink)
        conversion.sink->destroy(conversion.sink);
    if (conversion.listener)
        conversion.listener->destroy(conversion.listener);
    recognizer_close(conversion.own_recognizer);
    speechcodec_model_close(conversion.own_detector);
    speechcodec_model_close(conversion.own_model);
    return result;
}

static int check_output(const Job *job, Output *output)
{
    const bool serial =
        (job->output_format == FORMAT_PACKETS || job->output_format == FORMAT_KISS) &&
        is_raw_line(output->descriptor);
    return is_heard(job->output_format) || serial ? 0 : output_refuse_terminal(output);
}

static int write_result(const Job *job, Input *input, Output *output)
{
    if (check_output(job, output) < 0)
        return -1;
    /*
     * A tree conversion skips results that exist, so they must be complete even after a power cut.
     */
    output->durable = job->is_one_of_many;
    interruption_defer(input, output);
    return convert_stream(job, input, output) < 0 ? -1 : output_commit(output);
}

int convert_file(const Job *job, Error *error)
{
    Input *input = input_open(job->input_path, error);
    if (!input)
        return -1;
    Output output;
    const bool done = output_open(&output, job->output_path, input, error) == 0 &&
                      write_result(job, input, &output) == 0;
    output_close(&output);
    input_close(input);
    interruption_deliver(error);
    return done ? 0 : -1;
}
