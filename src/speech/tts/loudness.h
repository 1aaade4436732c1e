/* A gain, with a look-ahead limiter so that it never clips. It adds no delay to the result. */
#ifndef SPEECH_TTS_LOUDNESS_H
#define SPEECH_TTS_LOUDNESS_H

#include "src/formats/audio/reader.h"

enum { LIMITER_BLOCK = 256 };

/* Set the first two fields, and zero the rest. */
typedef struct {
    AudioSink next;
    float gain;
    float current; /* the gain at the start of `samples` */
    int channels, held;
    float samples[2 * LIMITER_BLOCK * MAX_CHANNELS];
} Amplifier;

/* These two are the methods of an AudioSink. */
int amplifier_begin(void *amplifier, AudioFormat format);
int amplifier_push(void *amplifier, const float *interleaved, size_t frames);
/* Passes on the frames that are held for looking ahead. */
int amplifier_flush(Amplifier *amplifier);

#endif
