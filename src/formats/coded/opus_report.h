/* Gathers the times of what only Opus can carry into one message. */
#ifndef FORMATS_CODED_OPUS_REPORT_H
#define FORMATS_CODED_OPUS_REPORT_H

#include <stdbool.h>

#include "src/codec/speechcodec.h"

enum { LISTED_STRETCHES = 6 };

/* Starts as zeros, or with `now` at the start. */
typedef struct {
    double now, total, last_end;
    int64_t count;
    bool has_music, has_voices;
    double starts[LISTED_STRETCHES], ends[LISTED_STRETCHES];
} OpusReport;

void opus_report_add(OpusReport *report, SpeechcodecContent content, double seconds);
/* What a stored frame holds, as far as its Opus packet shows. */
SpeechcodecContent content_of_extras(const SpeechcodecExtras *extras);

typedef struct {
    char text[256];
} OpusTimes;

/* As in "25 s of music or tones, at 0:00-0:12 and 3:05-3:18". */
OpusTimes opus_report_times(const OpusReport *report);

#endif
