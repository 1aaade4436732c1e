/* Has ffmpeg decode the first audio track of one file, and delivers its samples. */
#ifndef FORMATS_AUDIO_FFMPEG_DECODER_H
#define FORMATS_AUDIO_FFMPEG_DECODER_H

#include "src/formats/audio/ffmpeg.h"
#include "src/formats/audio/reader.h"

enum { FFMPEG_HELD = 1024 };

/* Set the first three; the rest start as zeros. End with ffmpeg_close(). */
typedef struct {
    AudioReader *reader;
    const char *kind, *name; /* for --info and for messages; `name` is NULL for an unknown format */
    Ffmpeg ffmpeg;
    bool begun, delivered;
    size_t held_size;
    uint8_t held[FFMPEG_HELD];
} FfmpegDecoder;

/* For bytes that ffmpeg_feed() brings. */
int ffmpeg_decoder_start(FfmpegDecoder *decoder);
/* For a part of the reader's input, which is seekable. */
int ffmpeg_decoder_start_range(FfmpegDecoder *decoder, int64_t start, int64_t end);
/* Warns of whatever was lost, and fails if that was everything. */
int ffmpeg_decoder_finish(FfmpegDecoder *decoder);

/* Takes ffmpeg's output: a WAV stream of floats. */
int ffmpeg_decoder_take(void *decoder, Bytes output);

#endif
