/* Audio of any length to text, phrase by phrase, in flat memory. */
#ifndef SPEECH_STT_TRANSCRIBER_H
#define SPEECH_STT_TRANSCRIBER_H

#include "src/formats/audio/writer.h"
#include "src/speech/stt/recognizer.h"

typedef struct {
    /* They come in the order of their starts. */
    int (*phrase)(void *context, const Phrase *phrase);
    /* `language` is NULL if nothing was said. */
    int (*finish)(void *context, const char *language, double seconds);
    void (*destroy)(void *context); /* may be NULL */
    void *context;
} TextSink;

/* What a transcription runs on. */
typedef struct {
    Recognizer *recognizer;
    const SpeechcodecModel *detector;
    Listening listening;
} RecognitionModels;

/*
 * Takes ownership of `sink`, even on failure, which returns NULL. Later failures also go to
 * `error`.
 */
AudioWriter *transcriber_create(const RecognitionModels *recognition, TextSink sink, Error *error);

#endif
