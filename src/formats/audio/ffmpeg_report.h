/* What ffmpeg says on standard error, with `-loglevel level+info`. */
#ifndef FORMATS_AUDIO_FFMPEG_REPORT_H
#define FORMATS_AUDIO_FFMPEG_REPORT_H

#include "src/base/input.h"

enum { FFMPEG_MAX_LINE = 200 };

/* Starts as zeros. */
typedef struct {
    bool ends_ragged; /* set this if a short last packet is to be expected */
    bool opened, mapped;
    int audio_tracks;
    char complaint[FFMPEG_MAX_LINE + 1]; /* the first message that means lost audio, or empty */
    size_t line_size;
    char line[FFMPEG_MAX_LINE + 1];
} FfmpegReport;

/* Takes the text in pieces of any size. */
void ffmpeg_report_add(FfmpegReport *report, Bytes text);

#endif
