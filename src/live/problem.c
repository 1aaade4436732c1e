#include "src/live/problem.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LOG_SECONDS 30.0

enum { LOG_BURST = 5 };

void problem_report(Problem *problem, double now, const char *format, ...)
{
    Error *latest = &problem->latest;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(latest->message, sizeof latest->message, format, arguments);
    va_end(arguments);
    problem->seen = now;
    problem->log_debt = fmax(problem->log_debt, now);
    if (strcmp(latest->message, problem->logged.message) == 0 ||
        problem->log_debt >= now + LOG_BURST * LOG_SECONDS)
        return;
    log_warning("%s: %s", problem->subject, latest->message);
    problem->logged = *latest;
    problem->log_debt += LOG_SECONDS;
}

void problem_age(Problem *problem, double now)
{
    if (now - problem->seen > LOG_SECONDS)
        problem->latest.message[0] = problem->logged.message[0] = '\0';
}
