/* Audio readers. Each decodes one kind of input, and streams its samples to a sink. */
#ifndef FORMATS_AUDIO_READER_H
#define FORMATS_AUDIO_READER_H

#include "dsp/signal/audio_format.h"
#include "src/base/input.h"
#include "src/container/gaps.h"
#include "src/formats/audio/pcm.h"
#include "src/formats/span.h"

enum {
    AUDIO_PIECE = 1024,  /* the most frames that a sink is given at once */
    MP3_SURE_FRAMES = 6, /* this many consecutive frames do not occur by chance */
    FAR_PAST_FULL_SCALE = 16,
};

typedef struct {
    /* Called before any samples, and again if a joined file changes the format. */
    int (*begin)(void *context, AudioFormat format);
    int (*samples)(void *context, const float *interleaved, size_t frames);
    void *context;
} AudioSink;

/* Passes any number of frames to `sink`, in pieces that it can take. */
int audio_sink_write(const AudioSink *sink, const float *interleaved, int frames, int channels);

/* Set the first two fields, and zero the rest. */
typedef struct {
    Input *input;
    AudioSink sink;
    const char *kind;
    AudioFormat format;
    Span span;        /* the part that the sink gets */
    bool reached_end; /* of the span; the reader then returns -1 without an error */
    double seconds;
    bool kept_any, lost_any, too_loud;
    GapBudget gaps;
    int ffmpeg_runs;
} AudioReader;

/* All but read_raw() read one file, and stop where another may have been concatenated. */
int read_raw(AudioReader *reader, PcmEncoding encoding, AudioFormat format);
int read_wav(AudioReader *reader);
int read_flac(AudioReader *reader);
int read_mp3(AudioReader *reader);
int read_ogg(AudioReader *reader);
/* AIFF, AU, CAF, Wave64 and whatever else libsndfile knows. A pipe is read to its end first. */
int read_with_sndfile(AudioReader *reader);

/* Any other format, through the ffmpeg program. An MP4 file in a pipe is read to its end first. */
int read_with_ffmpeg(AudioReader *reader);
/* The same for the bytes from `start` to `end` of a seekable input. */
int read_range_with_ffmpeg(AudioReader *reader, int64_t start, int64_t end);

/* Whether the input starts like a format that is left to ffmpeg. */
bool is_for_ffmpeg(Input *input);
/* Whether `wanted` MPEG audio frames follow one another, from `offset` bytes ahead. */
bool mp3_frames_at(Input *input, size_t offset, int wanted);

/* For the readers themselves. */
int reader_begin(AudioReader *reader, const char *kind, int64_t rate, int64_t channels);
int reader_deliver(AudioReader *reader, const float *interleaved, size_t frames);
int reader_deliver_pcm(AudioReader *reader, const uint8_t *bytes, size_t frames,
                       PcmEncoding encoding);
/* Warns of damage, and inserts silence for the lost frames to keep later audio in time. */
int reader_fill_gap(AudioReader *reader, int64_t frames);
/* The same for a gap in the timestamps, which is no damage. */
int reader_fill_pause(AudioReader *reader, double seconds);
void reader_warn_cut(AudioReader *reader);
/* Warns of unreadable bytes after a file's audio, unless they are few enough to be a tag. */
void reader_warn_ignored(AudioReader *reader, int64_t bytes);

/* What a header says about samples of four bytes. */
typedef enum { CLAIM_32_BITS, CLAIM_24_BITS, CLAIM_HIGH_24_BITS } ScaleClaim;

/*
 * Corrects samples that are not at the scale that their format states: floats that hold integer
 * values, and 24 bits in the low end of 32, as in arecord's S24_LE. It decides from the first
 * samples that are not zero. Set the first two fields, and zero the rest.
 */
typedef struct {
    PcmEncoding encoding;
    ScaleClaim claim;
    bool scale_known, low_end;
    float full_scale; /* of floats that hold integers, or 0 */
    float peak;
} SampleScale;

/* Delivers the input's next frames without consuming them. At most `left` bytes of audio remain. */
int scale_deliver(SampleScale *scale, AudioReader *reader, size_t frames, int64_t left);
/* Warns of a suspect scale that shows only once all of the audio has been read. */
void scale_finish(const SampleScale *scale, AudioReader *reader);

#endif
