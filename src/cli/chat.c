/* speechd --chat. */
#include <string.h>
#include <unistd.h>

#include "src/cli/commands.h"
#include "src/speech/dialogue.h"

enum { MAX_LINE = 1 << 16 };

/* Leaves out control characters, so that a model's output cannot drive the terminal. */
static void print_piece(Text piece)
{
    for (size_t i = 0; i < piece.size; i++)
        if ((uint8_t)piece.start[i] >= ' ' || piece.start[i] == '\n' || piece.start[i] == '\t')
            putchar(piece.start[i]);
    fflush(stdout);
}

static int answer(Dialogue *dialogue, Text question, Error *error)
{
    if (dialogue_ask(dialogue, question, error) < 0)
        return -1;
    Text piece;
    ReplyState state;
    while ((state = dialogue_next(dialogue, &piece, (Stopper){0}, error)) == REPLY_GOES_ON &&
           !ferror(stdout))
        print_piece(piece);
    print_piece(text_of("\n"));
    if (state == REPLY_TOO_LONG)
        log_warning("the reply was cut off at its limit");
    return state == REPLY_FAILED ? -1 : 0;
}

static int answer_lines(Dialogue *dialogue, Error *error)
{
    static char line[MAX_LINE];
    for (;;) {
        if (isatty(STDIN_FILENO))
            fputs("> ", stderr);
        if (!fgets(line, sizeof line, stdin))
            return 0;
        if (strlen(line) == sizeof line - 1)
            return FAIL(error, "a line is longer than %d bytes", MAX_LINE - 2);
        const Text question = text_trimmed(text_of(line));
        if (question.size > 0 && answer(dialogue, question, error) < 0)
            return -1;
    }
}

int chat(const Job *job, const char *text, Error *error)
{
    Dialogue *dialogue = dialogue_open(job->settings, "", job->seed, error);
    if (!dialogue)
        return -1;
    const int result = strcmp(text, "-") == 0 ? answer_lines(dialogue, error)
                                              : answer(dialogue, text_of(text), error);
    dialogue_close(dialogue);
    return result;
}
