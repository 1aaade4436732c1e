#include "src/cli/say.h"

#include <errno.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/store/opening.h"

typedef struct {
    const Job *job;
    Output *output;
    TextSource source;
    void *context;
} Recording;

static AudioWriter *open_writer(void *context, AudioFormat format)
{
    const Recording *recording = context;
    const AudioSpec spec = job_audio_spec(recording->job);
    return audio_writer_create(recording->output, &spec, format);
}

static int read_text(Voice *voice, Recording *recording, FrameSink *codes)
{
    Error *error = recording->output->error;
    const SpeechRequest request = {
        .seed = recording->job->seed, .open = open_writer, .context = recording, .codes = codes};
    TextReader *reader = text_reader_create(voice, &request, error);
    const bool spoken = reader && recording->source(recording->context, reader, error) == 0 &&
                        text_reader_finish(reader) == 0;
    text_reader_destroy(reader);
    return spoken ? 0 : -1;
}

static int record_codes(Voice *voice, Recording *recording)
{
    const Job *job = recording->job;
    Output *output = recording->output;
    if (!voice->codec)
        return FAIL_FOR(FAULT_INPUT, output->error,
                        "only the built-in voice gives codes, and %s is speaking; add --model "
                        "builtin, or pipe the audio into speechd --file",
                        voice->name);
    const char *own = speechcodec_model_name(voice->codec), *named = job->settings->voice.model;
    if (builtin_named(named) && strcmp(named, own) != 0)
        return FAIL_FOR(
            FAULT_CALL, output->error,
            "the voice speaks the codes of %s; speechd --file --model %s transcodes them", own,
            named);
    if (check_codebooks(job->settings, voice->codec, output->error) < 0)
        return -1;
    const CodedStream stream = {voice->codec, voice->format, job->settings->codec.codebooks,
                                .length = -1};
    FrameSink *sink = job_coded_sink(job, output);
    if (!sink)
        return -1;
    const bool recorded = sink->begin(sink, &stream) == 0 &&
                          read_text(voice, recording, sink) == 0 && sink->end(sink) == 0 &&
                          sink->finish(sink) == 0;
    sink->destroy(sink);
    return recorded ? 0 : -1;
}

int record_speech(const Job *job, Output *output, TextSource source, void *context)
{
    Recording recording = {job, output, source, context};
    Voice *voice = voice_open(job->settings, output->error);
    const bool spoken =
        voice && (is_coded_format(job->output_format) ? record_codes(voice, &recording)
                                                      : read_text(voice, &recording, NULL)) == 0;
    voice_close(voice);
    return spoken ? output_commit(output) : -1;
}

int record_to_file(const Job *job, const struct stat *origin, TextSource source, void *context,
                   Error *error)
{
    Output output;
    struct stat sources[2] = {*origin};
    stat(job->settings->voice.name, &sources[1]);
    const bool recorded = output_open_apart(&output, job->output_path, sources, 2, error) == 0 &&
                          output_refuse_terminal(&output) == 0 &&
                          record_speech(job, &output, source, context) == 0;
    output_close(&output);
    return recorded ? 0 : -1;
}

static int add_text(void *text, TextReader *reader, Error *error)
{
    if (strcmp(text, "-") != 0)
        return text_reader_add(reader, text_of(text));
    char piece[4096];
    ssize_t size;
    while ((size = read_some(STDIN_FILENO, piece, sizeof piece)) > 0)
        if (text_reader_add(reader, (Text){piece, size}) < 0)
            return -1;
    return size < 0 ? FAIL(error, "standard input: cannot read: %s", strerror(errno)) : 0;
}

int say(const Job *job, const char *text, Error *error)
{
    struct stat origin = {0};
    if (strcmp(text, "-") == 0)
        fstat(STDIN_FILENO, &origin);
    return record_to_file(job, &origin, add_text, (void *)text, error);
}
