/*
 * Every conversion passes through a stream of frames: sources make one from audio or from stored
 * codes, and sinks store it or decode it.
 */
#ifndef FORMATS_CODED_FRAME_SINK_H
#define FORMATS_CODED_FRAME_SINK_H

#include "dsp/kernels/cpu.h"
#include "src/base/output.h"
#include "src/codec/speechcodec.h"
#include "src/formats/audio/reader.h"
#include "src/settings/settings.h"

typedef struct {
    AudioFormat format; /* of the source audio */
    int codebooks;
    /* In source samples; -1 at first. It is set before any frame that reaches past the end. */
    int64_t length;
    int bandwidth; /* of the source in Hz, as of the frame being passed; 0 if it is not known */
    int version;   /* of the .spch format that it is read from, or 0 */
    Bytes opus;    /* the packet that lies over the frame being passed, if it is music */
    const struct Tags *tags; /* valid during begin(), or NULL */
    int64_t pre_skip;        /* source samples at the start that a decoder drops */
    /* After a seek: the time in the input at which it begins, and how much of it went before. */
    double origin, skipped;
} CodedStream;

typedef struct FrameSink FrameSink;

/* Concatenated files give several rounds of begin, frames and end. Errors go to the output's. */
struct FrameSink {
    /* `stream` stays valid, and may change its length and bandwidth, until end(). */
    int (*begin)(FrameSink *sink, const CodedStream *stream);
    /* NULL is a lost frame. */
    int (*frame)(FrameSink *sink, const uint16_t *codes);
    int (*end)(FrameSink *sink);
    int (*finish)(FrameSink *sink);
    void (*destroy)(FrameSink *sink);
};

/* What a reader of stored codes is given. */
typedef struct {
    Input *input;
    const SpeechcodecModel *model;
    int codebooks; /* keep at most this many; 0 keeps all */
    FrameSink *sink;
    double unwanted;            /* seconds at the start that a reader may skip */
    double *skipped;            /* gets the seconds that it did skip, unless it is NULL */
    const RadioSettings *radio; /* for the format kiss */
} CodeSource;

/* Each returns NULL on failure. A `version` of 0 is the newest. */
FrameSink *spch_writer_create(Output *output, const SpeechcodecModel *model, int version);
FrameSink *npy_writer_create(Output *output);
FrameSink *packet_writer_create(Output *output);

int read_spch(const CodeSource *source);
int read_npy(const CodeSource *source);
int read_packets(const CodeSource *source);

/* For sinks that have nothing to do at some step. */
int sink_do_nothing(FrameSink *sink);
void sink_free(FrameSink *sink);
/* Returns zeroed memory that starts with `methods`. */
void *sink_create(size_t size, FrameSink methods, Error *error);

/* A stream of `stored` codebooks at the model's own rate, cut to what `source` asks for. */
CodedStream stream_of_codes(const CodeSource *source, int stored);

/*
 * For formats whose number of codebooks cannot change: `*codebooks` is 0 until the first stream
 * sets it.
 */
int keep_codebooks(int *codebooks, const CodedStream *stream, Error *error);

/* The flag for batches if the input is a file, whose frames nobody waits for one by one. Else 0. */
unsigned batch_flag(const Input *input);

CpuLevel codec_cpu(const SpeechcodecModel *model);
AudioFormat codec_format(const SpeechcodecModel *model);
/* A frame's samples, of all channels. */
size_t frame_values(const SpeechcodecModel *model);
double frame_seconds(const SpeechcodecModel *model);

#endif
