/* Tells what an input is from its first bytes. */
#ifndef FORMATS_DETECT_H
#define FORMATS_DETECT_H

#include "src/convert/job.h"
#include "src/formats/coded/spch.h"

typedef struct {
    /* One of these is set, or neither for raw audio. */
    int (*read_audio)(AudioReader *reader);
    int (*read_codes)(const CodeSource *source);
    SpchHeader header; /* version 0 unless the input starts with one */
    /* Without a header, Ogg pages are ours only if this is the model's serial number. */
    bool headless;
    int serial;
} Detection;

/* Consumes only tags and damage that come before the content. */
int detect_input(Detection *detection, Input *input, const Job *job);

/* The codec that the input and the job call for. */
const char *codec_for(const Detection *detection, const Job *job);
/* Refuses pages without a header that are not the model's. */
int check_headless(const Detection *detection, Input *input, const SpeechcodecModel *model);

/* For inputs without `read_codes`. */
int read_detected_audio(const Detection *detection, AudioReader *reader, const Job *job);

#endif
