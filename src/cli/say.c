/* The commands that read a text: speechd --say, --phonemes and --ask. */
#include "src/cli/commands.h"

#include <errno.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/speech/dialogue.h"
#include "src/speech/stt/transcript.h"
#include "src/store/opening.h"

/* Feeds the text to `reader`. */
typedef int (*TextSource)(void *context, TextReader *reader, Error *error);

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
    if (job->settings->voice.volume != 100)
        log_warning("voice.volume applies to audio, and codes keep the codec's own level");
    const CodedStream stream = {voice->codec, voice->format, job->settings->codec.codebooks,
                                .length = -1, .tags = job->tags};
    FrameSink *sink = job_coded_sink(job, output);
    if (!sink)
        return -1;
    const bool recorded = sink->begin(sink, &stream) == 0 &&
                          read_text(voice, recording, sink) == 0 && sink->end(sink) == 0 &&
                          sink->finish(sink) == 0;
    sink->destroy(sink);
    return recorded ? 0 : -1;
}

/* Speaks into `output` in the job's format, and commits it. */
static int record_speech(const Job *job, Output *output, TextSource source, void *context)
{
    Recording recording = {job, output, source, context};
    Voice *voice = voice_open(job->settings, output->error);
    const bool spoken =
        voice && (is_coded_format(job->output_format) ? record_codes(voice, &recording)
                                                      : read_text(voice, &recording, NULL)) == 0;
    voice_close(voice);
    return spoken ? output_commit(output) : -1;
}

/*
 * Speaks into the job's output file, but never over `origin` (the text's file) or the voice's clip.
 */
static int record_to_file(const Job *job, const struct stat *origin, TextSource source,
                          void *context, Error *error)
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

int print_phonemes(const Job *job, const char *text, Error *error)
{
    Voice *voice = voice_open(job->settings, error);
    TextReader *reader =
        voice ? text_reader_create(voice, &(SpeechRequest){.listing = stdout}, error) : NULL;
    const int result =
        reader && add_text((void *)text, reader, error) == 0 ? text_reader_finish(reader) : -1;
    text_reader_destroy(reader);
    voice_close(voice);
    return result;
}

/* speechd --ask --file: answers a recorded question. */

enum { MAX_QUESTION_SECONDS = 600, MAX_QUESTION_BYTES = 32 << 10 };

typedef struct {
    const Job *job;
    Input *input;
    char text[MAX_QUESTION_BYTES + 1];
} Question;

static int transcribe_question(Question *question, Error *error)
{
    Job job = *question->job;
    job.output_format = FORMAT_TRANSCRIPT + TRANSCRIPT_TEXT;
    job.most_seconds = MAX_QUESTION_SECONDS;
    Output transcript;
    if (output_open_spool(&transcript, error) == 0) {
        transcript.limit = MAX_QUESTION_BYTES;
        if (convert_stream(&job, question->input, &transcript) == 0 &&
            pread(transcript.descriptor, question->text, MAX_QUESTION_BYTES, 0) < 0)
            error_describe(error, "cannot read the temporary file back");
    }
    output_close(&transcript);
    for (char *at = question->text; (at = strchr(at, '\n'));)
        *at = ' ';
    return error_is_set(error) ? -1 : 0;
}

static int add_answer(void *context, TextReader *reader, Error *error)
{
    Question *question = context;
    Dialogue *dialogue =
        dialogue_open(question->job->settings, SPOKEN_PROMPT, question->job->seed, error);
    Excerpt said = {""};
    if (dialogue && transcribe_question(question, error) == 0) {
        const Text text = text_trimmed(text_of(question->text));
        if (text.size == 0)
            input_warn(question->input, "holds no speech, so the answer is empty");
        else if (dialogue_ask(dialogue, text, error) == 0 &&
                 speak_reply(dialogue, reader, (Stopper){0}, &said, error) == 0) {
            log_note("heard: %.*s", (int)text.size, text.start);
            log_note("answered: %s", said.text);
        }
    }
    dialogue_close(dialogue);
    return error_is_set(error) ? -1 : 0;
}

int answer_file(const Job *job, Error *error)
{
    Question question = {.job = job, .input = input_open(job->input_path, error)};
    if (!question.input)
        return -1;
    const int result = record_to_file(job, &question.input->status, add_answer, &question, error);
    input_close(question.input);
    return result;
}
