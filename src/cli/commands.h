/* speechd's commands. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "src/container/tags.h"
#include "src/convert/job.h"

int play(const Job *job, Error *error);

/* `wanted` is NAME or NAME@REVISION. */
int fetch_model(const Settings *settings, const char *wanted, Error *error);
/* Prints to standard output. */
int list_models(const Settings *settings, Error *error);

/* Prints the language model's replies. A `text` of "-" reads a turn from each input line. */
int chat(const Job *job, const char *text, Error *error);

/* A `text` of "-" is read from standard input. */
int say(const Job *job, const char *text, Error *error);
/* Prints the words and the sounds that say() would use. */
int print_phonemes(const Job *job, const char *text, Error *error);

/* speechd --ask --file: one turn, from a recorded question. */
int answer_file(const Job *job, Error *error);

#endif
