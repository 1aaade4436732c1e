#include "src/formats/music/report.h"

#include <stdio.h>

/* Stretches this close are listed as one. */
#define BRIDGED_SECONDS 2.0

void music_report_add(MusicReport *report, bool is_music, double seconds)
{
    const double start = report->now;
    report->now += seconds;
    if (!is_music)
        return;
    if ((report->count == 0 || start > report->last_end + BRIDGED_SECONDS) &&
        report->count++ < LISTED_STRETCHES)
        report->starts[report->count - 1] = start;
    if (report->count <= LISTED_STRETCHES)
        report->ends[report->count - 1] = report->now;
    report->last_end = report->now;
    report->total += seconds;
}

MusicTimes music_report_times(const MusicReport *report)
{
    MusicTimes times;
    char *at = times.text, *const end = at + sizeof times.text;
    at += snprintf(at, end - at, "%.1f s of music or tones, at", report->total);
    for (int i = 0; i < report->count && i < LISTED_STRETCHES; i++)
        at += snprintf(at, end - at, "%s %.12s-%.12s",
                       i == 0                   ? ""
                       : i == report->count - 1 ? " and"
                                                : ",",
                       format_time(report->starts[i] + 0.5).text,
                       format_time(report->ends[i] + 0.5).text);
    if (report->count > LISTED_STRETCHES)
        snprintf(at, end - at, " and %lld more up to %.12s",
                 (long long)report->count - LISTED_STRETCHES,
                 format_time(report->last_end + 0.5).text);
    return times;
}
