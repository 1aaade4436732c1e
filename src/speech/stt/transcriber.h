/* Audio of any length to text, phrase by phrase, in flat memory. */
#ifndef SPEECH_STT_TRANSCRIBER_H
#define SPEECH_STT_TRANSCRIBER_H

#include "src/formats/audio/writer.h"
#include "src/speech/stt/recognizer.h"

typedef struct {
    /* Phrases come in order of start time. */
    int (*phrase)(void *context, const Phrase *phrase);
    /* `language` is NULL if nothing was said. */
    int (*finish)(void *context, const char *language, double seconds);
    void (*destroy)(void *context); /* may be NULL */
    void *context;
} TextSink;

/* The models and options for a transcription. */
typedef struct {
    Recognizer *recognizer;
    const SpeechcodecModel *detector;
    RecognitionOptions options;
} RecognitionModels;

/* Owns `sink` from now on, even if it fails and returns NULL. Later errors also go to `error`. */
AudioWriter *transcriber_create(const RecognitionModels *recognition, TextSink sink, Error *error);

#endif
