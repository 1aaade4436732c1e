/* Commands that need no header of their own. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "src/convert/job.h"

int play(const Job *job, Error *error);

/* `wanted` is NAME or NAME@REVISION. */
int fetch_model(const Settings *settings, const char *wanted, Error *error);
/* Codes the demo clip with the codec in `folder`, and says whether the result resembles it. */
int audition_codec(const Settings *settings, const char *folder, Error *error);
/* Prints to standard output. */
int list_models(const Settings *settings, Error *error);

#endif
