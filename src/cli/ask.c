/* speechd --ask --file: answers a recorded question. */
#include <unistd.h>

#include "src/cli/say.h"
#include "src/speech/dialogue.h"
#include "src/speech/stt/transcript.h"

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
