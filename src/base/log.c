#include "src/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*Sink)(const char *line, size_t size);

static atomic_bool status_shown, status_shared;
static _Atomic LogLevel shown_level = LEVEL_INFO;
static _Atomic Sink line_sink;

void log_set_level(LogLevel level)
{
    shown_level = level;
}

void log_set_sink(Sink sink)
{
    line_sink = sink;
}

void make_printable(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7F)
            *text = '?';
}

void log_status(const char *text)
{
    if (shown_level < LEVEL_INFO)
        return;
    if (text || status_shown || status_shared)
        fprintf(stderr, "\r%s\033[K", text ? text : "");
    status_shown = text != NULL;
}

bool log_shows(LogLevel level)
{
    return level <= shown_level;
}

void log_share_status(void)
{
    status_shared = true;
}

int draw_bar(char *text, size_t size, int percent)
{
    enum { WIDTH = 24 };
    const int filled = percent * WIDTH / 100;
    return snprintf(text, size, "[%.*s%*s] %3d%%  ", filled, "########################",
                    WIDTH - filled, "", percent);
}

void log_at(LogLevel level, const char *format, ...)
{
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    if (level > shown_level)
        return;
    char text[2048], line[sizeof text + 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);
    const int size = snprintf(line, sizeof line, "%.64s: %s%s\n", program_invocation_short_name,
                              labels[level], text);
    const Sink sink = line_sink;
    if (sink) {
        sink(line, size);
    } else {
        log_status(NULL);
        fputs(line, stderr);
    }
}

int exit_after_wrong_call(const Error *error)
{
    log_error("%s", error->message);
    log_note("see %s --help", program_invocation_short_name);
    return EXIT_WRONG_CALL;
}

int exit_after(int result, Error *error)
{
    if (result < 0 && error->fault == FAULT_CALL)
        return exit_after_wrong_call(error);
    if (fflush(stdout) != 0 || ferror(stdout))
        result = FAIL(error, "standard output: cannot write: %s", strerror(errno));
    if (result < 0)
        log_error("%s", error->message);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
