/* A buffered file or pipe, with look-ahead. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "dsp/bytes.h"
#include "models/base/stopper.h"
#include "src/base/log.h"
#include "src/container/lookahead.h"

enum { INPUT_MAX_PEEK = 1 << 17 };

typedef struct {
    const char *name;
    Error *error;
    int descriptor;
    struct stat status;
    int64_t position; /* bytes consumed */
    bool ended;
    bool unreadable; /* the input ended with a read error */
    bool quiet;      /* no warnings, so that clients cannot fill the log */
    int patience;    /* read timeout in seconds; 0 for none */
    Stopper stopper; /* cancels a read that has a timeout */
    Stopper cutoff;  /* once it fires, the input ends after the bytes already received */
    int least_rate;  /* in bytes a second, or 0; lagging it by `patience` seconds fails */
    double lag;
    struct Tags *tags; /* where readers put the tags that they find; NULL if nobody wants them */
    int warnings;
    char first_warning[256]; /* kept even if the input is quiet */
    size_t start, end;
    uint8_t buffer[2 * INPUT_MAX_PEEK];
} Input;

/* "-" is standard input. Returns NULL on failure. All later failures also go to `error`. */
Input *input_open(const char *path, Error *error);
/* Takes over `descriptor`, even on failure. */
Input *input_adopt(int descriptor, const char *name, Error *error);
void input_close(Input *input);

/*
 * Waits for `wanted` bytes, and returns all that are buffered: fewer only at the end, or after a
 * read error. They stay valid until the next peek.
 */
Bytes input_peek(Input *input, size_t wanted);
/* Whether a peek for `wanted` bytes would block, with no timeout or cutoff to end the wait. */
bool input_would_block(const Input *input, size_t wanted);
/* Waits up to `seconds` for a byte or the end. Returns false if the stopper cancels the wait. */
bool input_is_ready(const Input *input, double seconds);
/* Returns the number skipped, which is less than `count` only at the end. */
int64_t input_skip(Input *input, int64_t count);
size_t input_read(Input *input, void *bytes, size_t count);
bool input_starts_with(Input *input, const char *text);
/* The input as the parsers in src/container/ take it. */
Lookahead input_lookahead(Input *input);

/*
 * Moves the rest of the input into a temporary file, unless it is a regular file already.
 * Returns the offset at which it begins in `descriptor`, or -1. The next peek must follow
 * input_seek().
 */
int64_t input_make_seekable(Input *input);
/* The same, even for a regular file. */
int64_t input_spool(Input *input);
void input_seek(Input *input, int64_t offset);

/* Both prefix the input's name. Warnings stop after the first few. */
void input_describe_failure(Input *input, const char *format, ...) PRINTF_LIKE(2);
void input_warn(Input *input, const char *format, ...) PRINTF_LIKE(2);
#define INPUT_FAIL(input, ...) (input_describe_failure(input, __VA_ARGS__), -1)

#endif
