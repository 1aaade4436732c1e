#include "src/cli/say.h"

#include <errno.h>
#include <unistd.h>

#include "src/base/descriptor.h"

typedef struct {
    const Job *job;
    Output *output;
} Recording;

static AudioWriter *open_writer(void *context, AudioFormat format)
{
    const Recording *recording = context;
    const AudioSpec spec = job_audio_spec(recording->job);
    return audio_writer_create(recording->output, &spec, format);
}

int record_speech(const Job *job, Output *output, TextSource source, void *context)
{
    const SpeechRequest request = {
        .seed = job->seed, .open = open_writer, .context = &(Recording){job, output}};
    Voice *voice = voice_open(job->settings, output->error);
    TextReader *reader = voice ? text_reader_create(voice, &request, output->error) : NULL;
    const bool spoken =
        reader && source(context, reader, output->error) == 0 && text_reader_finish(reader) == 0;
    text_reader_destroy(reader);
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
