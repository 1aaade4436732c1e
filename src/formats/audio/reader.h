/* Audio readers. Each decodes one kind of input, and hands samples on as soon as it has them. */
#ifndef FORMATS_AUDIO_READER_H
#define FORMATS_AUDIO_READER_H

#include "src/base/input.h"
#include "src/formats/audio/pcm.h"

enum {
    MIN_RATE = 4000,
    MAX_RATE = 384000,
    MAX_CHANNELS = 8,
    AUDIO_PIECE = 1024,     /* the most frames that a sink is given at once */
    MAX_GAP_SECONDS = 3600, /* a longer gap is taken for a wrong timestamp, and not filled */
};

typedef struct {
    int rate, channels;
} AudioFormat;

typedef struct {
    /* Comes before any samples, and again if joined files change the format. */
    int (*begin)(void *context, AudioFormat format);
    int (*samples)(void *context, const float *interleaved, size_t frames);
    void *context;
} AudioSink;

/* Set the first two; the rest start as zeros. */
typedef struct {
    Input *input;
    AudioSink sink;
    const char *kind;
    AudioFormat format;
    double seconds;
} AudioReader;

int read_raw(AudioReader *reader, PcmEncoding encoding, AudioFormat format);
int read_wav(AudioReader *reader);
int read_flac(AudioReader *reader);
int read_mp3(AudioReader *reader);
int read_ogg(AudioReader *reader);
/* AIFF, AU, CAF, Wave64 and whatever else libsndfile knows. A pipe is read to its end first. */
int read_with_sndfile(AudioReader *reader);

/* For the readers themselves. */
int reader_begin(AudioReader *reader, const char *kind, int64_t rate, int64_t channels);
int reader_deliver(AudioReader *reader, const float *interleaved, size_t frames);
int reader_deliver_pcm(AudioReader *reader, const uint8_t *bytes, size_t frames,
                       PcmEncoding encoding);
/* Warns of damage, and plays silence for what it took, so that the rest keeps its place in time. */
int reader_fill_gap(AudioReader *reader, int64_t frames);
void reader_warn_cut(AudioReader *reader);

#endif
