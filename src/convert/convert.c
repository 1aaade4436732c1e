/* speechd --file: joins a source of frames or of audio to a sink. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/convert/stages.h"
#include "src/formats/audio/writer.h"
#include "src/formats/coded/frame_sink.h"
#include "src/formats/picture/picture.h"
#include "src/formats/tags/cover.h"
#include "src/speech/stt/transcript.h"

const char *const format_names[] = {CODEC_FORMAT_NAMES, "txt", "srt", "vtt", "json", NULL};

typedef struct {
    const Job *job;
    Input *input;
    Output *output;
    Detection detection;
    RecognitionModels recognition;
    Codecs codecs;
    CodeSource source;
    /* The models that this conversion opened itself, because the job had none. */
    SpeechcodecModel *own_detector;
    Recognizer *own_recognizer;
    AudioWriter *writer; /* for results derived from audio: pictures, activity and transcripts */
    FrameSink *sink;
    Editor *editor;
    const AudioSink *original;
} Conversion;

/* Activity and transcripts need no codec, unless the input is codes. */
static bool is_recognition(int format)
{
    return format >= FORMAT_ACTIVITY;
}

/* A settings file must not change what bare codes mean, and nor may a new built-in model. */
const char *job_model(const Job *job, bool bare)
{
    const char *name = job->settings->codec.model;
    return bare && (!job->model_chosen || strcmp(name, NEWEST_MODEL) == 0) ? BARE_CODES_MODEL
                                                                           : name;
}

/* A stream's own model is enough, so codec.model need not be installed to read it. */
static const SpeechcodecModel *find_model_of(const Detection *detection, const Job *job,
                                             Codecs *codecs)
{
    const char *named = detection->header.model;
    if (*named && !job->model_chosen)
        return is_builtin(named) ? codecs_get(codecs, named) : codecs_find(codecs, named);
    const bool bare = detection->read_codes ? detection->read_codes == read_npy ||
                                                  detection->read_codes == read_packets
                                            : is_bare_format(job->output_format);
    return codecs_get(codecs, job_model(job, bare));
}

CodeSource job_source(const Job *job, const Detection *detection, Input *input, Codecs *codecs)
{
    const Settings *settings = job->settings;
    const SpeechcodecModel *model = find_model_of(detection, job, codecs);
    const bool counted = !detection->read_codes || detection->read_codes == read_packets;
    const bool good = model && check_headless(detection, input, model) == 0 &&
                      (!counted || check_codebooks(settings, model, input->error) == 0);
    return (CodeSource){.input = input,
                        .model = good ? model : NULL,
                        .find = codecs_find,
                        .find_context = codecs,
                        .codebooks = settings->codec.codebooks,
                        .encoder_flags = job_recorder_flags(job),
                        .radio = &settings->radio};
}

static int find_recognition_models(Conversion *conversion, Error *error)
{
    const Job *job = conversion->job;
    RecognitionModels *recognition = &conversion->recognition;
    *recognition = job->recognition;
    if (!recognition->options.language)
        recognition->options.language = job->settings->recognizer.language;
    if (!job->input.mono && recognition->options.channels == CHANNELS_MIXED)
        recognition->options.channels = CHANNELS_AS_FOUND;
    recognition->options.stopper = job->stopper;
    recognition->options.source = conversion->input->quiet ? NULL : conversion->input->name;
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

static FrameSink *create_coded_sink(const Job *job, Output *output, bool exact, bool piped)
{
    const int format = job->output_format;
    return is_bare_format(format)  ? bare_writer_create(output, format == FORMAT_NPY)
           : format == FORMAT_KISS ? kiss_writer_create(output, &job->settings->radio, exact, piped)
                                   : spch_writer_create(output);
}

FrameSink *job_coded_sink(const Job *job, Output *output)
{
    return create_coded_sink(job, output, job->codebooks_chosen, false);
}

/* Stored codes keep their codebooks in every format. */
static FrameSink *create_sink(Conversion *conversion)
{
    const Job *job = conversion->job;
    FrameSink *sink =
        is_coded_format(job->output_format)
            ? create_coded_sink(job, conversion->output,
                                job->codebooks_chosen || conversion->detection.read_codes,
                                !batch_flag(conversion->input))
            : audio_sink_create(conversion->output, job, conversion->input, conversion->writer);
    conversion->writer = NULL;
    return sink && conversion->detection.read_codes
               ? recoder_create(sink, job, conversion->input, &conversion->codecs)
               : sink;
}

static int pump_frames(Conversion *conversion, Progress *progress)
{
    const Job *job = conversion->job;
    const Detection *detection = &conversion->detection;
    CodeSource source = conversion->source;
    source.sink = conversion->sink = create_sink(conversion);
    if (!source.sink ||
        !(conversion->editor = editor_insert(&source, progress, detection->read_codes)))
        return -1;
    if (detection->read_codes && job->music_chosen && job->input.keep_music &&
        !conversion->input->quiet)
        log_note("%s: it is already coded, so --keep-music changes nothing",
                 conversion->input->name);
    /* From a pipe to audio, somebody may be listening, and Opus would come 5 s late. */
    const bool live = !batch_flag(conversion->input) && !is_coded_format(job->output_format);
    InputOptions options = job->input;
    options.keep_music &= job->music_chosen || !live;
    const int result = detection->read_codes
                           ? detection->read_codes(&source)
                           : code_audio(&source, detection, &options, conversion->original);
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
        conversion->detection.read_codes || !(is_recognition(format) || job->plays_uncoded);
    if (coded)
        conversion->source =
            job_source(job, &conversion->detection, conversion->input, &conversion->codecs);
    if (error_is_set(error) ||
        (is_recognition(format) && find_recognition_models(conversion, error) < 0))
        return -1;
    if (job->player)
        conversion->writer = job->player;
    else if (format == FORMAT_PNG)
        conversion->writer = picture_create(conversion->output, &conversion->original);
    else if (format == FORMAT_ACTIVITY)
        conversion->writer =
            activity_writer_create(conversion->output, conversion->recognition.detector);
    else if (is_recognition(format))
        conversion->writer = transcript_writer_create(
            conversion->output, format - FORMAT_TRANSCRIPT, &conversion->recognition);
    Progress progress = progress_begin(job, conversion->input,
                                       !job->is_one_of_many && !job->player &&
                                           !isatty(conversion->output->descriptor));
    if (error_is_set(error) ||
        (coded ? pump_frames(conversion, &progress)
               : relay_audio(conversion->writer, &conversion->detection, &progress)) < 0)
        return -1;
    progress_end(&progress);
    return 0;
}

int convert_stream(const Job *job, Input *input, Output *output)
{
    Conversion conversion = {
        .job = job,
        .input = input,
        .output = output,
        .codecs = {.settings = job->settings, .shared = job->codec, .error = input->error}};
    input->stopper = job->stopper;
    Tags *tags = job_holds_tags(job) ? input->tags = calloc(1, sizeof *tags) : NULL;
    Cover cover = {0};
    if (tags)
        tags->cover = &cover;
    const int result = job_holds_tags(job) && !tags ? FAIL_NO_MEMORY(input->error)
                                                    : run(&conversion, input->error);
    input->tags = NULL;
    free(tags);
    cover_clear(&cover);
    free(conversion.editor);
    if (conversion.sink)
        conversion.sink->destroy(conversion.sink);
    if (conversion.writer)
        conversion.writer->destroy(conversion.writer);
    recognizer_close(conversion.own_recognizer);
    speechcodec_model_close(conversion.own_detector);
    codecs_close(&conversion.codecs);
    return result;
}

static int check_output(const Job *job, Output *output)
{
    const bool serial =
        (job->output_format == FORMAT_PACKETS || job->output_format == FORMAT_KISS) &&
        is_raw_line(output->descriptor);
    return is_recognition(job->output_format) || serial ? 0 : output_refuse_terminal(output);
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
    if (convert_stream(job, input, output) < 0)
        return -1;
    interruption_spare_old_file(output);
    return output_commit(output);
}

int convert_file(const Job *job, Error *error)
{
    Input *input = input_open(job->input_path, error);
    if (!input)
        return -1;
    Output output;
    const bool done = output_open(&output, job->output_path, input, error) == 0 &&
                      write_result(job, input, &output) == 0;
    if (job->warned)
        *job->warned = input->warnings > 0 || output.lacks_something;
    output_close(&output);
    input_close(input);
    interruption_deliver(error);
    return done ? 0 : -1;
}
