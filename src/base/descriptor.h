/* Reads and writes that wait, even on a descriptor that another program made non-blocking. */
#ifndef BASE_DESCRIPTOR_H
#define BASE_DESCRIPTOR_H

#include <poll.h>
#include <sys/types.h>

#include "models/base/stopper.h"

/* Both return -1 with errno set on failure. */
ssize_t read_some(int descriptor, void *bytes, size_t capacity);
int write_all(int descriptor, const void *bytes, size_t size);

/* Returns false if the time runs out, or the stopper cancels the wait. */
bool wait_until_ready(int descriptor, short events, double seconds, Stopper stopper);
/* Polls without waiting. A hang-up or an error counts as ready. */
bool is_ready_now(int descriptor, short events);

/* Whether this is a tty in raw mode, such as a serial line, and so not a user's terminal. */
bool is_raw_line(int descriptor);

/* Returns an unlinked temporary file in $TMPDIR, or -1. */
int open_spool(Error *error);

#endif
