/* Messages on standard error, one line each. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#define PRINTF_LIKE(place) __attribute__((format(printf, place, (place) + 1)))

void log_note(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_error(const char *format, ...) PRINTF_LIKE(1);

/* Shows a line that the next message or status overwrites. NULL clears it. For terminals only. */
void log_status(const char *text);

/* Replaces control characters, which text from a file could use to drive a terminal. */
void make_printable(char *text);

#endif
