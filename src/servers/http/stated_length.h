/* The length that an upload's headers state, so that a long one is refused before any work. */
#ifndef SERVERS_HTTP_STATED_LENGTH_H
#define SERVERS_HTTP_STATED_LENGTH_H

#include "src/convert/job.h"

/*
 * Fails if the job's part of the file is longer than its `most_seconds`. A file that states no
 * length passes. It moves the descriptor's offset.
 */
int check_stated_length(const Job *job, int descriptor, Error *error);

#endif
