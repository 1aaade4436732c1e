#include "src/voice/say.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "src/audio/converter.h"
#include "src/io/descriptor.h"
#include "src/voice/speaker.h"

typedef struct {
    const Job *job;
    Output output;
    AudioWriter *writer;
    Converter *converter;
} Recording;

static int write_audio(void *context, const float *interleaved, size_t frames)
{
    AudioWriter *writer = context;
    return writer->write(writer, interleaved, frames);
}

static int begin(void *context, AudioFormat format)
{
    Recording *recording = context;
    const Job *job = recording->job;
    recording->writer =
        audio_writer_create(&recording->output, job->output_format, job->sample_format, format);
    if (!recording->writer)
        return -1;
    recording->converter =
        converter_create(format, recording->writer->format, write_audio, recording->writer);
    return recording->converter ? 0 : FAIL_NO_MEMORY(recording->output.error);
}

static int record(void *context, const float *interleaved, size_t frames)
{
    return converter_push(((Recording *)context)->converter, interleaved, frames);
}

static int add_standard_input(Speaker *speaker, Error *error)
{
    char text[4096];
    ssize_t size;
    while ((size = read_some(STDIN_FILENO, text, sizeof text)) > 0)
        if (speaker_add(speaker, (Text){text, size}) < 0)
            return -1;
    return size < 0 ? FAIL(error, "standard input: cannot read: %s", strerror(errno)) : 0;
}

static int speak_into(Recording *recording, Voice *voice, const char *text, Error *error)
{
    const Job *job = recording->job;
    if (voice->begin(voice, job->settings->voice.name, job->seed, error) < 0)
        return -1;
    Speaker *speaker = speaker_create(voice, (AudioSink){begin, record, recording}, error);
    const bool spoken = speaker &&
                        (strcmp(text, "-") == 0 ? add_standard_input(speaker, error)
                                                : speaker_add(speaker, text_of(text))) == 0 &&
                        speaker_finish(speaker) == 0;
    speaker_destroy(speaker);
    if (!spoken || converter_finish(recording->converter) < 0 ||
        recording->writer->finish(recording->writer) < 0)
        return -1;
    return output_commit(&recording->output);
}

/* Neither the text's file nor the voice's clip may be lost to the result. */
static int open_output(Recording *recording, const char *text, Error *error)
{
    const Job *job = recording->job;
    struct stat sources[2] = {0};
    if (strcmp(text, "-") == 0)
        fstat(STDIN_FILENO, &sources[0]);
    stat(job->settings->voice.name, &sources[1]);
    return output_open_apart(&recording->output, job->output_path, sources, 2, error) < 0
               ? -1
               : output_refuse_terminal(&recording->output);
}

int say(const Job *job, const char *text, Error *error)
{
    Recording recording = {.job = job};
    Voice *voice =
        open_output(&recording, text, error) < 0 ? NULL : moss_voice_open(job->settings, error);
    const int result = voice ? speak_into(&recording, voice, text, error) : -1;
    if (voice)
        voice->destroy(voice);
    converter_destroy(recording.converter);
    if (recording.writer)
        recording.writer->destroy(recording.writer);
    output_close(&recording.output);
    return result;
}
