#include "src/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

static atomic_bool status_shown, status_shared;

void make_printable(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7F)
            *text = '?';
}

void log_status(const char *text)
{
    if (text || status_shown || status_shared)
        fprintf(stderr, "\r%s\033[K", text ? text : "");
    status_shown = text != NULL;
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

static void print_line(const char *label, const char *format, va_list arguments)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, arguments);
    make_printable(line);
    log_status(NULL);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, label, line);
}

void log_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("error: ", format, arguments);
    va_end(arguments);
}
