/* A failure's description, for code that may not print. */
#ifndef MODELS_ERROR_H
#define MODELS_ERROR_H

#include <stdbool.h>

typedef struct {
    char message[1024];
    bool wrong_call; /* the command line is at fault */
} Error;

static inline bool error_is_set(const Error *error)
{
    return error->message[0] != '\0';
}

/* Keeps an earlier message, because the first failure is the cause of the rest. */
void error_describe(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return FAIL(...)`. A macro, so that static analysis sees the result. */
#define FAIL(error, ...) (error_describe(error, __VA_ARGS__), -1)
#define FAIL_NO_MEMORY(error) FAIL(error, "out of memory")

#endif
