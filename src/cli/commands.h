/* speechd's commands, each of which has its own file. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "src/container/tags.h"
#include "src/convert/job.h"

int play(const Job *job, Error *error);

/* `wanted` is NAME or NAME@REVISION. */
int fetch_model(const Settings *settings, const char *wanted, Error *error);
/* Codes the demo clip with the codec in `folder`, and says whether the result resembles it. */
int audition_codec(const Settings *settings, const char *folder, Error *error);
/* Prints to standard output. */
int list_models(const Settings *settings, Error *error);

/* Prints the language model's replies. A `text` of "-" reads a turn from each input line. */
int chat(const Job *job, const char *text, Error *error);

#endif
