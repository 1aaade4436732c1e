/* speechd --ask --file: answers a recorded question. */
#include <unistd.h>

#include "src/cli/say.h"
#include "src/speech/reply.h"
#include "src/speech/stt/transcript.h"

enum { MAX_QUESTION_SECONDS = 600, MAX_QUESTION_BYTES = 32 << 10 };

typedef struct {
    const Job *job;
    Input *input;
    char question[MAX_QUESTION_BYTES + 1];
} Asking;

static int hear_question(Asking *asking, Error *error)
{
    Job job = *asking->job;
    job.output_format = FORMAT_TRANSCRIPT + TRANSCRIPT_TEXT;
    job.most_seconds = MAX_QUESTION_SECONDS;
    Output transcript;
    if (output_open_spool(&transcript, error) == 0) {
        transcript.limit = MAX_QUESTION_BYTES;
        if (convert_stream(&job, asking->input, &transcript) == 0 &&
            pread(transcript.descriptor, asking->question, MAX_QUESTION_BYTES, 0) < 0)
            error_describe(error, "cannot read the temporary file back");
    }
    output_close(&transcript);
    for (char *at = asking->question; (at = strchr(at, '\n'));)
        *at = ' ';
    return error_is_set(error) ? -1 : 0;
}

static int add_answer(void *context, TextReader *reader, Error *error)
{
    Asking *asking = context;
    Dialogue *dialogue =
        dialogue_open(asking->job->settings, SPOKEN_PROMPT, asking->job->seed, error);
    Excerpt said = {""};
    if (dialogue && hear_question(asking, error) == 0) {
        const Text question = text_trimmed(text_of(asking->question));
        if (question.size == 0)
            input_warn(asking->input, "holds no speech, so the answer is empty");
        else if (dialogue_ask(dialogue, question, error) == 0 &&
                 speak_reply(dialogue, reader, (Stopper){0}, &said, error) == 0) {
            log_note("heard: %.*s", (int)question.size, question.start);
            log_note("answered: %s", said.text);
        }
    }
    dialogue_close(dialogue);
    return error_is_set(error) ? -1 : 0;
}

int answer_file(const Job *job, Error *error)
{
    Asking asking = {.job = job, .input = input_open(job->input_path, error)};
    if (!asking.input)
        return -1;
    const int result = record_to_file(job, &asking.input->status, add_answer, &asking, error);
    input_close(asking.input);
    return result;
}
