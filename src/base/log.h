/* Messages on standard error, one line each. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <stdbool.h>
#include <stddef.h>

#include "models/base/error.h"

typedef enum { LEVEL_ERROR, LEVEL_WARNING, LEVEL_INFO, LEVEL_DEBUG } LogLevel;
#define LEVEL_NAMES "error", "warning", "info", "debug"

/* Drops messages above `level`. Notes and progress lines are LEVEL_INFO, the default. */
void log_set_level(LogLevel level);
bool log_shows(LogLevel level);
/* Sends each line to `sink`. NULL restores standard error. */
void log_set_sink(void (*sink)(const char *line, size_t size));

void log_at(LogLevel level, const char *format, ...) PRINTF_LIKE(2);
#define log_debug(...) log_at(LEVEL_DEBUG, __VA_ARGS__)
#define log_note(...) log_at(LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_at(LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_at(LEVEL_ERROR, __VA_ARGS__)

#define STATUS_INTERVAL 0.1

/* Shows a line that the next message or status overwrites. NULL clears it. For terminals only. */
void log_status(const char *text);
/* Declares that another process may draw a status line, so every message clears the line first. */
void log_share_status(void);
/* Writes a progress bar at the start of a status line, and returns its length. */
int draw_bar(char *text, size_t size, int percent);

/* Replaces control characters, which text from a file could use to drive a terminal. */
void make_printable(char *text);

enum { EXIT_WRONG_CALL = 2 };

/* For main(): both log any failure, and return the exit status. This one is for usage errors. */
int exit_after_wrong_call(const Error *error);
/* Also fails if standard output could not be written. */
int exit_after(int result, Error *error);

#endif
