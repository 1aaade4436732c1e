/* Gathers the times of music into one message. */
#ifndef FORMATS_MUSIC_REPORT_H
#define FORMATS_MUSIC_REPORT_H

#include "src/formats/span.h"

enum { LISTED_STRETCHES = 6 };

/* Starts as zeros, or with `now` at the start. */
typedef struct {
    double now, total, last_end;
    int64_t count;
    double starts[LISTED_STRETCHES], ends[LISTED_STRETCHES];
} MusicReport;

void music_report_add(MusicReport *report, bool is_music, double seconds);

typedef struct {
    char text[256];
} MusicTimes;

/* As in "25 s of music or tones, at 0:00-0:12 and 3:05-3:18". */
MusicTimes music_report_times(const MusicReport *report);

#endif
