/*
 * Helper programs. They link the libraries that would slow every start of speechd: PortAudio and
 * libcurl. A helper inherits only the environment, standard output and error, and one block of
 * shared memory, which holds its orders and its results. It ends when speechd does.
 */
#ifndef BASE_HELPER_H
#define BASE_HELPER_H

#include <stddef.h>
#include <sys/types.h>

#include "models/base/error.h"

/* Can be released while still all zeros. */
typedef struct {
    void *shared; /* zeros at first */
    size_t size;
    int descriptor; /* of `shared` */
    int output;     /* its standard output, or 0 to share ours */
    pid_t child;    /* 0 until it is started. The caller collects it */
} Helper;

/* Creates the shared memory, for the caller to fill before helper_start(). */
int helper_prepare(Helper *helper, size_t size, Error *error);
/* `name` is a program beside speechd, as in the build folder, or else in libexec/speechd. */
int helper_start(Helper *helper, const char *name, Error *error);
/* Describes the end of a helper that could not run at all. Does not collect its status. */
void helper_explain_end(const Helper *helper, const char *name, Error *error);
void helper_release(Helper *helper);

/* For a helper's main(). Returns the shared memory, or exits with a message. */
void *helper_attach(int count, char **arguments, size_t size);

#endif
