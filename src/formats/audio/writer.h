/* Audio writers. Each sends samples on as it gets them, to a file or a pipe. */
#ifndef FORMATS_AUDIO_WRITER_H
#define FORMATS_AUDIO_WRITER_H

#include "src/base/output.h"
#include "src/formats/audio/reader.h"

typedef enum {
    AUDIO_WAV,
    AUDIO_FLAC,
    AUDIO_VORBIS,
    AUDIO_OPUS,
    AUDIO_MP3,
    AUDIO_M4A,
    AUDIO_AAC,
    AUDIO_RAW
} AudioContainer;

typedef struct AudioWriter AudioWriter;

struct AudioWriter {
    AudioFormat format; /* the nearest to the requested format that the container supports */
    /* Takes at most AUDIO_PIECE frames. */
    int (*write)(AudioWriter *writer, const float *interleaved, size_t frames);
    int (*finish)(AudioWriter *writer);
    void (*destroy)(AudioWriter *writer);
};

/* Both return NULL on failure. The first adds a note if the container cannot hold the format. */
AudioWriter *audio_writer_create(Output *output, AudioContainer container, PcmEncoding encoding,
                                 AudioFormat format);
AudioWriter *audio_writer_create_quietly(Output *output, AudioContainer container,
                                         PcmEncoding encoding, AudioFormat format);

/* The implementations that those two choose from. */
AudioWriter *pcm_writer_create(Output *output, AudioContainer container, PcmEncoding encoding,
                               AudioFormat format);
AudioWriter *sndfile_writer_create(Output *output, AudioContainer container, PcmEncoding encoding,
                                   AudioFormat format);
AudioWriter *ffmpeg_writer_create(Output *output, AudioContainer container, AudioFormat format);

/*
 * The lowest of `rates` that is at least `wanted`, or else the highest. They rise, and end with 0.
 */
int nearest_rate(const int *rates, int wanted);

#endif
