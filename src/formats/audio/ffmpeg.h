/* Runs the ffmpeg program as a filter. One thread both feeds it and reads its output. */
#ifndef FORMATS_AUDIO_FFMPEG_H
#define FORMATS_AUDIO_FFMPEG_H

#include <sys/types.h>

#include "src/base/input.h"
#include "src/container/tags.h"
#include "src/formats/audio/reader.h"

enum { FFMPEG_MAX_LINE = 200, FFMPEG_MAX_JUMPS = 256 };

/*
 * A filter that logs where the timestamps run ahead of the samples, and where it starts: first the
 * seconds of samples that it has had, and then the timestamps' lead. Smaller steps are jitter.
 */
#define FFMPEG_SMALLEST_GAP 0.1
#define FFMPEG_CLOCK_FILTER                                                                        \
    "asetpts='if(eq(N,0)+gt(T-N/SR-ld(0),0.1),print(N/SR);print(st(0,T-N/SR)));PTS'"

typedef struct {
    double decoded, lead;
} ClockJump;

/* What ffmpeg logs with `-loglevel level+info`. Zero-initialise it. */
typedef struct {
    bool allow_partial_packet; /* set it if the last packet may be incomplete */
    bool opened, mapped, has_picture;
    int audio_tracks;
    size_t clock_values;               /* logged so far, two for each jump */
    ClockJump jumps[FFMPEG_MAX_JUMPS]; /* a ring */
    char problem[FFMPEG_MAX_LINE + 1]; /* the first message that means lost audio, or empty */
    size_t line_size;
    char line[FFMPEG_MAX_LINE + 1];
} FfmpegReport;

/* Takes the text in pieces of any size. */
void ffmpeg_report_add(FfmpegReport *report, Bytes text);

#define FFMPEG_COMMAND                                                                             \
    "ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "repeat+level+info"

enum { FFMPEG_IN, FFMPEG_OUT, FFMPEG_LOG, FFMPEG_STREAMS };

/* Set the first four fields, and zero the rest. */
typedef struct {
    int (*take)(void *context, Bytes output);
    void *context;
    Stopper stopper;
    Error *error;
    pid_t child;
    int ends[FFMPEG_STREAMS]; /* our ends of its standard streams; -1 once closed */
    bool succeeded, was_killed;
    FfmpegReport report;
} Ffmpeg;

/*
 * `input` and `output` are descriptors for ffmpeg to use, or -1 to stream through us. On failure,
 * returns -1 with errno set and no message. Call ffmpeg_close() even then.
 */
int ffmpeg_start(Ffmpeg *ffmpeg, const char *const *arguments, int input, int output);
/* These fail if `take` fails or ffmpeg hangs. An error exit only leaves `succeeded` false. */
int ffmpeg_feed(Ffmpeg *ffmpeg, Bytes bytes);
/* Passes on ffmpeg's output until `input` is readable. */
int ffmpeg_await(Ffmpeg *ffmpeg, const Input *input);
int ffmpeg_finish(Ffmpeg *ffmpeg);
void ffmpeg_close(Ffmpeg *ffmpeg);

/* Why ffmpeg_start() failed, as words to follow "needs" in a message. */
const char *ffmpeg_start_problem(void);
/* ffmpeg's error message, for a run that did not succeed. */
const char *ffmpeg_error_text(const Ffmpeg *ffmpeg);

enum { FFMPEG_HELD = 1024 };

/* Decodes one file's default audio track. Set the first three fields. End with ffmpeg_close(). */
typedef struct {
    AudioReader *reader;
    const char *kind, *name; /* for --info and for messages; `name` is NULL for an unknown format */
    Ffmpeg ffmpeg;
    bool begun, delivered;
    size_t jumps_passed;
    int64_t frames;      /* decoded so far */
    double lead, origin; /* in seconds: the gaps so far, and where the filter last started */
    size_t held_size;
    uint8_t held[FFMPEG_HELD];
} FfmpegDecoder;

/* Starts decoding a stream, which the caller then passes to ffmpeg_feed(). */
int ffmpeg_decoder_start(FfmpegDecoder *decoder);
/* Warns of any lost audio, and fails if none was decoded. */
int ffmpeg_decoder_finish(FfmpegDecoder *decoder);

/* Takes ffmpeg's output: a WAV stream of floats. */
int ffmpeg_decoder_take(void *decoder, Bytes output);

/* A parser of the ffmetadata format, which lists tags and chapters. Set `tags`; zero the rest. */
typedef struct {
    Tags *tags;
    bool escaped, in_section;
    unsigned chapters;
    double time_base;
    size_t size;
    char line[MAX_TAG_BYTES + 2];
} Ffmetadata;

/* Takes the text in pieces of any size. Returns 0. */
int ffmetadata_take(void *ffmetadata, Bytes text);

#endif
