/* speechd --say: text to an audio file. */
#ifndef CLI_SAY_H
#define CLI_SAY_H

#include "src/convert/job.h"
#include "src/speech/tts/text_reader.h"

/* Feeds the text to `reader`. */
typedef int (*TextSource)(void *context, TextReader *reader, Error *error);

/* Speaks into `output` in the job's format, and commits it. */
int record_speech(const Job *job, Output *output, TextSource source, void *context);
/*
 * Speaks into the job's output file, but never over `origin` (the text's file) or the voice's clip.
 */
int record_to_file(const Job *job, const struct stat *origin, TextSource source, void *context,
                   Error *error);

/* With "-" for `text`, it comes from standard input. */
int say(const Job *job, const char *text, Error *error);

/* speechd --ask --file: one turn, from a recorded question. */
int answer_file(const Job *job, Error *error);

#endif
