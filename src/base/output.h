/* Where a result goes. A regular file appears, or replaces its namesake, only when it is complete.
 */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <limits.h>

#include "src/base/input.h"

/* Reads a file while it is being written, and so may miss a patch. */
typedef struct {
    void (*grown)(void *context);
    void *context;
} Follower;

typedef struct {
    const char *name;
    Error *error;
    int descriptor;
    bool seekable;
    bool durable;    /* synced before it gets its name, even if it replaces nothing */
    int64_t origin;  /* where the result starts in a seekable file */
    int64_t written; /* by output_write() */
    int64_t limit;   /* for that, unless it is 0 */
    int patience;    /* in seconds, for each write to a non-blocking descriptor; 0 waits for ever */
    Stopper stopper; /* for an output with a patience */
    Follower follower;
    char target[PATH_MAX], temporary[PATH_MAX]; /* empty when writing in place */
} Output;

/*
 * "-" is standard output. Refuses the file that `input` reads, if there is one.
 * Call output_close() either way. */
int output_open(Output *output, const char *path, const Input *input, Error *error);
/* The same, for a result that is made from `count` files. */
int output_open_apart(Output *output, const char *path, const struct stat *sources, int count,
                      Error *error);
/* A nameless temporary file. */
int output_open_spool(Output *output, Error *error);
/* Throws away a temporary file that was not committed. */
void output_close(Output *output);

/* For binary results. */
int output_refuse_terminal(Output *output);

int output_write(Output *output, const void *bytes, size_t size);
int output_print(Output *output, const char *format, ...) PRINTF_LIKE(2);
int output_copy_spool(Output *output, const Output *spool);
/* Overwrites earlier bytes of a seekable output. */
int output_patch(Output *output, int64_t offset, const void *bytes, size_t size);
int output_commit(Output *output);

/* Removes `path` if it is the temporary file of a process that was killed. Says whether it did. */
bool output_remove_leftover(const char *path);

#endif
