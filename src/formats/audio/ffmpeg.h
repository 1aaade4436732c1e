/* The ffmpeg program as a filter. One thread feeds it, and takes what it gives as it comes. */
#ifndef FORMATS_AUDIO_FFMPEG_H
#define FORMATS_AUDIO_FFMPEG_H

#include <sys/types.h>

#include "src/formats/audio/ffmpeg_report.h"

#define FFMPEG_COMMAND "ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"

enum { FFMPEG_IN, FFMPEG_OUT, FFMPEG_LOG, FFMPEG_STREAMS };

/* Set the first four; the rest start as zeros. */
typedef struct {
    int (*take)(void *context, Bytes output);
    void *context;
    Stopper stopper;
    Error *error;
    pid_t child;
    int ends[FFMPEG_STREAMS]; /* ours; -1 once closed */
    bool succeeded;
    FfmpegReport report;
} Ffmpeg;

/*
 * `input` and `output` are files for it to use, or -1 to feed it and to take from it. Returns -1
 * with errno set, and no message, on failure. Call ffmpeg_close() either way.
 */
int ffmpeg_start(Ffmpeg *ffmpeg, const char *const *arguments, int input, int output);
/* These fail if `take` does, or if ffmpeg hangs. If it merely gives up, `succeeded` stays false. */
int ffmpeg_feed(Ffmpeg *ffmpeg, Bytes bytes);
/* Takes its output until `input` has something to read. */
int ffmpeg_await(Ffmpeg *ffmpeg, const Input *input);
int ffmpeg_finish(Ffmpeg *ffmpeg);
void ffmpeg_close(Ffmpeg *ffmpeg);

/* Why ffmpeg_start() failed, to follow "needs". */
const char *ffmpeg_need(void);
/* For a run that did not succeed. */
const char *ffmpeg_complaint(const Ffmpeg *ffmpeg);

#endif
