/*
 * Every conversion passes through a stream of frames: sources make one from audio or from stored
 * codes, and sinks store it or decode it.
 */
#ifndef FORMATS_CODED_FRAME_SINK_H
#define FORMATS_CODED_FRAME_SINK_H

#include "src/base/output.h"
#include "src/codec/speechcodec.h"
#include "src/formats/audio/reader.h"
#include "src/settings/settings.h"

typedef struct {
    const SpeechcodecModel *model;
    AudioFormat format; /* of the source audio */
    int codebooks;      /* a frame may have more, which are then dropped */
    bool varies;        /* a frame may also have fewer */
    /* In source samples; -1 at first. It is set before any frame that reaches past the end. */
    int64_t length;
    int version;              /* of the .spch format that it is read from, or 0 */
    SpeechcodecExtras extras; /* of the frame being passed */
    const struct Tags *tags;  /* valid during begin(), or NULL */
    int64_t pre_skip;         /* source samples at the start that a decoder drops */
    /* After a seek: the time in the input at which it begins, and how much of it went before. */
    double origin, skipped;
} CodedStream;

typedef struct FrameSink FrameSink;

/* Concatenated files give several rounds of begin, frames and end. Errors go to the output's. */
struct FrameSink {
    /* `stream` stays valid, and may change its length and its extras, until end(). */
    int (*begin)(FrameSink *sink, const CodedStream *stream);
    int (*frame)(FrameSink *sink, const SpeechcodecFrame *frame);
    int (*end)(FrameSink *sink);
    int (*finish)(FrameSink *sink);
    void (*destroy)(FrameSink *sink);
};

/* What a source of frames is given. */
typedef struct {
    Input *input;
    /* That of audio and of bare codes. Other formats may also be of the built-in models. */
    const SpeechcodecModel *model;
    SpeechcodecFind find; /* further models for .spch; may be NULL */
    void *find_context;
    int codebooks;          /* for audio and for the format packets */
    unsigned encoder_flags; /* a recorder's, for audio */
    FrameSink *sink;
    double unwanted;            /* seconds at the start that a reader may skip */
    double *skipped;            /* gets the seconds that it did skip, unless it is NULL */
    const RadioSettings *radio; /* for the format kiss */
} CodeSource;

/* Each returns NULL on failure. */
FrameSink *spch_writer_create(Output *output);
FrameSink *bare_writer_create(Output *output, bool is_array); /* npy, or else packets */

int read_spch(const CodeSource *source);
int read_npy(const CodeSource *source);
int read_packets(const CodeSource *source);

/* The format kiss: radio packets as a TNC takes and gives them. Each stream is a transmission. */

/* Returns NULL on failure. On a serial line it sends no faster than the channel carries. */
/* Unless `exact`, codebooks are dropped to fit the channel. `piped` may be a live talker. */
FrameSink *kiss_writer_create(Output *output, const RadioSettings *settings, bool exact,
                              bool piped);

int read_kiss(const CodeSource *source);
bool starts_with_kiss(Bytes start);
/* Whether the first packets follow soon, as in a capture that began inside one. */
bool holds_kiss(Bytes start);

/* For sinks that have nothing to do at some step. */
int sink_do_nothing(FrameSink *sink);
void sink_free(FrameSink *sink);
/* Returns zeroed memory that starts with `methods`. */
void *sink_create(size_t size, FrameSink methods, Error *error);

/* The `warn` of a SpeechcodecSource whose context is an Input. */
void warn_of_input(void *input, const char *message);

/* A stream at the model's own rate. */
CodedStream stream_of_codes(const SpeechcodecModel *model, int codebooks);

/*
 * For formats whose number of codebooks cannot change: `*codebooks` is 0 until the first stream
 * sets it.
 */
int keep_codebooks(int *codebooks, const CodedStream *stream, Error *error);

/* Returning -1 aborts encoding. */
typedef int (*FrameHandler)(void *context, const SpeechcodecFrame *frame);

/* Encodes up to AUDIO_PIECE finite samples, or with NULL ends the stream. */
int encode_piece(SpeechcodecPcmEncoder *encoder, const float *interleaved, size_t count,
                 FrameHandler handler, void *context);
/* Takes the result of creating an encoder, a decoder or the like, and describes any failure. */
int check_encoder(int result, const SpeechcodecModel *model, Error *error);
/* A sink that stopped the recorder has given its own reason, or has had all that it wanted. */
int check_recorder(int result, const SpeechcodecModel *model, Error *error);
int check_decoder(int result, const SpeechcodecModel *model, Error *error);

/* The flag for batches if the input is a file, whose frames nobody waits for one by one. Else 0. */
unsigned batch_flag(const Input *input);

AudioFormat codec_format(const SpeechcodecModel *model);
double frame_seconds(const SpeechcodecModel *model);

#endif
