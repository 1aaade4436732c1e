/* Holds frames back until the detector has judged them, and codes those of music as Opus. */
#ifndef FORMATS_MUSIC_KEEPER_H
#define FORMATS_MUSIC_KEEPER_H

#include "src/formats/coded/frame_sink.h"

enum { MUSIC_RATE = 48000, MUSIC_FRAME = 3840, MOST_MUSIC_BITRATE = 120000 };
/* More than an encoder or a decoder lags by, with SPEECHCODEC_BATCH. */
enum { HELD_FRAMES = 128 };

/* More channels than two are mixed. */
static inline AudioFormat music_format(AudioFormat source)
{
    return (AudioFormat){MUSIC_RATE, source.channels == 2 ? 2 : 1};
}

typedef struct MusicKeeper MusicKeeper;

/* Passes the frames of `stream` to `sink`. A `bitrate` of 0 is the default. NULL on failure. */
MusicKeeper *music_keeper_create(FrameSink *sink, CodedStream *stream, int bitrate, Error *error);
void music_keeper_destroy(MusicKeeper *keeper);

/* Give it samples in the stream's format before the detector and the encoder get them. */
void music_keeper_push(MusicKeeper *keeper, const float *interleaved, size_t frames);
void music_keeper_end_samples(MusicKeeper *keeper);
/* A frame is passed on once it has both. */
int music_keeper_add_codes(MusicKeeper *keeper, const uint16_t *codes, int bandwidth);
int music_keeper_add_verdict(MusicKeeper *keeper, bool is_music);

#endif
