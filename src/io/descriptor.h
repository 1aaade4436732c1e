/* Reads and writes that wait, even on a descriptor that another program made non-blocking. */
#ifndef IO_DESCRIPTOR_H
#define IO_DESCRIPTOR_H

#include <sys/types.h>

#include "models/error.h"

/* Both return -1 with errno set on failure. */
ssize_t read_some(int descriptor, void *bytes, size_t capacity);
int write_all(int descriptor, const void *bytes, size_t size);

/* A serial line in raw mode is a terminal too, but nobody is typing at it or reading it. */
bool is_raw_line(int descriptor);

/* Returns a nameless file in $TMPDIR, or -1. */
int open_spool(Error *error);

#endif
