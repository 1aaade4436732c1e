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
    int ends[FFMPEG_STREAMS]; /* our ends of its standard streams; -1 once closed */
    bool succeeded;
    FfmpegReport report;
} Ffmpeg;

/*
 * `input` and `output` are descriptors for ffmpeg to use, or -1 to stream through us. On failure,
 * returns -1 with errno set and no message. Call ffmpeg_close() even then.
 */
int ffmpeg_start(Ffmpeg *ffmpeg, const char *const *arguments, int input, int output);
/*
 * These fail if `take` fails or ffmpeg hangs. If ffmpeg exits with an error, `succeeded` is false.
 */
int ffmpeg_feed(Ffmpeg *ffmpeg, Bytes bytes);
/* Passes on ffmpeg's output until `input` is readable. */
int ffmpeg_await(Ffmpeg *ffmpeg, const Input *input);
int ffmpeg_finish(Ffmpeg *ffmpeg);
void ffmpeg_close(Ffmpeg *ffmpeg);

/* Why ffmpeg_start() failed, as words to follow "needs" in a message. */
const char *ffmpeg_need(void);
/* ffmpeg's error message, for a run that did not succeed. */
const char *ffmpeg_complaint(const Ffmpeg *ffmpeg);

#endif
