/* Audio writers. Each streams its samples to a file or a pipe. */
#ifndef FORMATS_AUDIO_WRITER_H
#define FORMATS_AUDIO_WRITER_H

#include "dsp/signal/converter.h"
#include "src/base/output.h"
#include "src/container/tags.h"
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

/* All but the first two may be zeros. */
typedef struct {
    AudioContainer container;
    PcmEncoding encoding;
    AudioFormat format;   /* a field of 0 keeps the source's value */
    int bitrate;          /* 0 for one that fits speech */
    const Tags *tags;     /* read when the writer is made, and when it finishes */
    const bool *in_music; /* whether the samples being written need more bits than speech */
} AudioSpec;

typedef struct AudioWriter AudioWriter;

struct AudioWriter {
    AudioFormat format; /* the nearest to the requested format that the container supports */
    /* Takes at most AUDIO_PIECE frames. */
    int (*write)(AudioWriter *writer, const float *interleaved, size_t frames);
    int (*finish)(AudioWriter *writer);
    void (*destroy)(AudioWriter *writer);
};

/* The `destroy` of a writer that is part of something else. */
void audio_writer_keep(AudioWriter *writer);

/* Both return NULL on failure. The first adds a note if the container cannot hold the format. */
AudioWriter *audio_writer_create(Output *output, const AudioSpec *spec, AudioFormat source);
AudioWriter *audio_writer_create_quietly(Output *output, const AudioSpec *spec, AudioFormat source);

/* A container's implementation, which those two choose from. */
typedef struct {
    size_t size; /* of its state, which begins with an AudioWriter and is zero-initialised */
    /* Adjusts `format` to what the container holds, and writes any header. */
    int (*start)(AudioWriter *writer, Output *output, const AudioSpec *spec);
    AudioWriter methods; /* `destroy` is also called if `start` fails */
} WriterType;

extern const WriterType pcm_writer, flac_writer, vorbis_writer, opus_writer, mp3_writer,
    ffmpeg_writer;

/* Without a picture. */
enum { MAX_WAV_HEADER = 96 + 7 * MAX_TAG_BYTES + 1024 };

/* The header of a WAV stream for ffmpeg, which ignores ID3 beside other tags. Returns its size. */
size_t wav_stream_header(uint8_t *header, const AudioSpec *spec, AudioFormat format);

/* The lowest rate that is at least `wanted`, or else the highest. `rates` ascend, then 0. */
int nearest_rate(const int *rates, int wanted);

/*
 * A writer that changes the speed of speech but not its pitch. It takes ownership of `next`, even
 * on failure. Returns NULL on failure.
 */
AudioWriter *stretcher_create(AudioWriter *next, float speed, Error *error);

/*
 * Converts audio, whose format may change midway, to a writer's format. Set the first two fields.
 * The caller still owns the writer.
 */
typedef struct {
    AudioWriter *writer;
    Error *error;
    Converter *converter;
    AudioFormat format;
} Adapter;

/* These two are the methods of an AudioSink. */
int adapter_begin(void *adapter, AudioFormat format);
int adapter_push(void *adapter, const float *interleaved, size_t frames);
/* Flushes the resampler. Call adapter_begin() again before pushing more samples. */
int adapter_flush(Adapter *adapter);
/* Also finishes the writer. */
int adapter_finish(Adapter *adapter);
void adapter_release(Adapter *adapter);

#endif
