/* speechd --chat: the language model's replies to typed text, on standard output. */
#ifndef CLI_CHAT_H
#define CLI_CHAT_H

#include "src/convert/job.h"

/* With "-" for `text`, each line of standard input is a turn. */
int chat(const Job *job, const char *text, Error *error);

#endif
