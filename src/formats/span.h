/* A time range of a recording, and the parsing and printing of times. */
#ifndef FORMATS_SPAN_H
#define FORMATS_SPAN_H

#include <math.h>

#include "src/base/input.h"

#define MAX_TIME 1e9

/* In seconds. A duration of 0 reaches to the end, so all zeros is the whole. */
typedef struct {
    double start, duration;
} Span;

static inline double span_end(Span span)
{
    return span.duration > 0 ? span.start + span.duration : INFINITY;
}

/* Reports that the input ended at `seconds`, before the span starts. */
int fail_past_end(Input *input, double seconds);

/* Takes SECONDS, M:SS or H:MM:SS, each with any fraction. */
bool parse_time(const char *text, double *seconds);

typedef struct {
    char text[48];
} TimeText;

/* As in 1:05 and 1:01:05, rounded down. */
TimeText format_time(double seconds);
/* As in 00:01:05.250. */
TimeText format_exact_time(double seconds);

#endif
