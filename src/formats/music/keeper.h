/* Delays frames until they are classified, and codes those of music as Opus. */
#ifndef FORMATS_MUSIC_KEEPER_H
#define FORMATS_MUSIC_KEEPER_H

#include "src/formats/coded/frame_sink.h"
#include "src/formats/span.h"

enum { MOST_MUSIC_BITRATE = 120000 };

typedef struct MusicKeeper MusicKeeper;

/* Passes the frames of `stream` to `sink`. A `bitrate` of 0 is the default. NULL on failure. */
MusicKeeper *music_keeper_create(FrameSink *sink, CodedStream *stream, int bitrate, Error *error);
void music_keeper_destroy(MusicKeeper *keeper);

/* Give it samples in the stream's format before the classifier and the encoder get them. */
void music_keeper_push(MusicKeeper *keeper, const float *interleaved, size_t frames);
void music_keeper_end_samples(MusicKeeper *keeper);
/* A frame goes to the sink once both its codes and its class have been added. */
int music_keeper_add_frame(MusicKeeper *keeper, const SpeechcodecFrame *frame);
int music_keeper_add_verdict(MusicKeeper *keeper, bool is_music);

/* Gathers the times of music into one message. */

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
