/* Reads one sentence's audio, in any format, from a program or a server that is the voice. */
#ifndef SPEECH_TTS_PIPED_SPEECH_H
#define SPEECH_TTS_PIPED_SPEECH_H

#include "src/formats/audio/reader.h"

/* Set the first two; the rest start as zeros. */
typedef struct {
    const AudioSink *sink;
    Stopper stopper;
    AudioReader reader; /* its `kind` stays NULL if no audio came */
    bool sink_failed;
} PipedSpeech;

/* Returns whether the audio was read to its end. The source's faults go to the input's error. */
bool read_piped_speech(PipedSpeech *speech, Input *input);

#endif
