/* An output file or pipe. A regular file is written under a temporary name, and then renamed. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <limits.h>

#include "src/base/input.h"

/* Lets another thread read the output as it grows. It may miss a later output_patch(). */
typedef struct {
    void (*grown)(void *context);
    void *context;
} OutputObserver;

typedef struct {
    const char *name;
    Error *error;
    int descriptor;
    bool seekable;
    bool lacks_something; /* of its source, and a warning has said so */
    bool durable;         /* fsync before the rename, even if no file is replaced */
    int64_t origin;       /* where the result starts in a seekable file */
    int64_t written;      /* bytes given to output_write() */
    int64_t limit;        /* the most bytes to write; 0 for no limit */
    int patience;         /* write timeout in seconds, for non-blocking descriptors; 0 for none */
    Stopper stopper;      /* cancels a write that has a timeout */
    OutputObserver observer;
    char target[PATH_MAX], temporary[PATH_MAX]; /* empty when writing in place */
} Output;

/*
 * "-" is standard output. Refuses to overwrite the file that `input` reads, if `input` is given.
 * Call output_close() even on failure.
 */
int output_open(Output *output, const char *path, const Input *input, Error *error);
/* As output_open(), but refuses to overwrite any of `count` source files. A result is as private as
 * the first. */
int output_open_apart(Output *output, const char *path, const struct stat *sources, int count,
                      Error *error);
/* Opens an unlinked temporary file. */
int output_open_spool(Output *output, Error *error);
/* Deletes the temporary file, unless it was committed. */
void output_close(Output *output);

/* Fails if the output is a terminal. Call it before writing binary data. */
int output_refuse_terminal(Output *output);

int output_write(Output *output, const void *bytes, size_t size);
int output_print(Output *output, const char *format, ...) PRINTF_LIKE(2);
int output_copy_spool(Output *output, const Output *spool);
/* Overwrites earlier bytes of a seekable output. */
int output_patch(Output *output, int64_t offset, const void *bytes, size_t size);
int output_commit(Output *output);

/* For a signal handler: removes any unfinished file, and lets the signal end the process. */
void output_discard_and_raise(int signal_number);

/* Removes `path` if it is the temporary file of a killed process. Returns whether it did. */
bool output_remove_leftover(const char *path);

#endif
