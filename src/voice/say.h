/* speechd --say: text to an audio file. */
#ifndef VOICE_SAY_H
#define VOICE_SAY_H

#include "src/convert/job.h"

/* With "-" for `text`, it comes from standard input. */
int say(const Job *job, const char *text, Error *error);

#endif
