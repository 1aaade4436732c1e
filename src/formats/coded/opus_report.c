#include "src/formats/coded/opus_report.h"

#include <stdio.h>

#include "src/formats/span.h"

/* Stretches this close are listed as one. */
#define BRIDGED_SECONDS 2.0

void opus_report_add(OpusReport *report, SpeechcodecContent content, double seconds)
{
    const double start = report->now;
    report->now += seconds;
    if (content == SPEECHCODEC_SPEECH)
        return;
    *(content == SPEECHCODEC_MUSIC ? &report->has_music : &report->has_voices) = true;
    if ((report->count == 0 || start > report->last_end + BRIDGED_SECONDS) &&
        report->count++ < LISTED_STRETCHES)
        report->starts[report->count - 1] = start;
    if (report->count <= LISTED_STRETCHES)
        report->ends[report->count - 1] = report->now;
    report->last_end = report->now;
    report->total += seconds;
}

/* The first byte's configurations below 16 are the speech modes (RFC 6716, section 3.1). */
SpeechcodecContent content_of_extras(const SpeechcodecExtras *extras)
{
    return extras->opus_size == 0      ? SPEECHCODEC_SPEECH
           : extras->opus[0] >> 3 < 16 ? SPEECHCODEC_VOICES
                                       : SPEECHCODEC_MUSIC;
}

OpusTimes opus_report_times(const OpusReport *report)
{
    OpusTimes times;
    char *at = times.text, *const end = at + sizeof times.text;
    at += snprintf(at, end - at, "%.1f s of %s, at", report->total,
                   !report->has_voices ? "music or tones"
                   : report->has_music ? "music, tones or overlapping voices"
                                       : "overlapping voices");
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
