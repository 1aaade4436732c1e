/* Tells what an input is from its first bytes. */
#ifndef FORMATS_DETECT_H
#define FORMATS_DETECT_H

#include "src/container/spch.h"
#include "src/formats/audio/reader.h"
#include "src/formats/coded/frame_sink.h"

typedef enum { INPUT_BY_CONTENT, INPUT_RAW, INPUT_PACKETS, INPUT_KISS } InputFormat;

/* What the user says about an input. All zeros: detect its format, and read all of it. */
typedef struct {
    InputFormat format;
    PcmEncoding raw_encoding;
    AudioFormat raw_format;
    Span span;
    bool may_pass_end; /* a span that starts past the end is empty, and no failure */
    bool mono;         /* mix the channels */
    bool keep_music;
    int music_bitrate; /* 0 for the default */
} InputOptions;

typedef struct {
    /* One of these is set, or neither for raw audio. */
    int (*read_audio)(AudioReader *reader);
    int (*read_codes)(const CodeSource *source);
    SpchHeader header; /* version 0 unless the input starts with one */
    /* Without a header, Ogg pages are ours only if this is a known model's serial number. */
    bool headless;
    uint32_t serial;
} Detection;

/* Consumes only tags and damage that come before the content. */
int detect_input(Detection *detection, Input *input, const InputOptions *options);

/* Refuses pages without a header that are of no built-in model, and not of `model`. */
int check_headless(const Detection *detection, Input *input, const SpeechcodecModel *model);

/* For inputs without `read_codes`. */
int read_detected_audio(const Detection *detection, AudioReader *reader,
                        const InputOptions *options);
/* Likewise, and encodes it. `original` receives a mono mix of it, unless it is NULL. */
int code_audio(const CodeSource *source, const Detection *detection, const InputOptions *options,
               const AudioSink *original);

#endif
