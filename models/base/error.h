/* A failure's description, for code that may not print. */
#ifndef MODELS_BASE_ERROR_H
#define MODELS_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

/* To MinGW's GCC, "printf" means Microsoft's, which the library does not use. */
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(place) __attribute__((format(gnu_printf, place, (place) + 1)))
#else
#define PRINTF_LIKE(place) __attribute__((format(printf, place, (place) + 1)))
#endif

/* The kind of failure, which decides the exit status or the HTTP status. */
typedef enum {
    FAULT_OURS,
    FAULT_CALL, /* the command line */
    FAULT_INPUT,
    FAULT_NO_AUDIO, /* a good file, such as a film, that has no sound */
    FAULT_SIZE,     /* input past a limit */
    FAULT_ABSENT,   /* a model is not installed */
    FAULT_BUSY,
    FAULT_STOPPED,
} Fault;

typedef struct {
    char message[1024];
    Fault fault;
} Error;

static inline bool error_is_set(const Error *error)
{
    return error->message[0] != '\0';
}

/* Keeps an earlier message, because the first failure is the cause of the rest. */
void error_describe(Error *error, const char *format, ...) PRINTF_LIKE(2);

/* Sets the kind of failure. Call it before error_describe(). */
static inline void error_blame(Error *error, Fault fault)
{
    error->fault = error_is_set(error) ? error->fault : fault;
}

/* For `return FAIL(...)`. A macro, so that static analysis sees the result. */
#define FAIL(error, ...) (error_describe(error, __VA_ARGS__), -1)
#define FAIL_FOR(cause, error, ...) (error_blame(error, cause), FAIL(error, __VA_ARGS__))
#define FAIL_NO_MEMORY(error) FAIL(error, "out of memory")

/* Returns zeroed memory to release with free(), or NULL with `error` set. */
void *allocate(size_t size, Error *error);

#endif
