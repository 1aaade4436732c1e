/* Turns an utterance into phrases with Whisper. Threads may share it, and take turns. */
#ifndef SPEECH_STT_RECOGNIZER_H
#define SPEECH_STT_RECOGNIZER_H

#include "models/base/stopper.h"
#include "src/settings/settings.h"
#include "src/speech/stt/languages.h"
#include "src/speech/stt/phrase.h"
#include "src/speech/stt/segmenter.h"

typedef struct Recognizer Recognizer;

/* Recognition options and state for one recording. Starts as all zeros. */
/* Whether left and right are transcribed apart: never, where each has a talker, or always. */
typedef enum { CHANNELS_MIXED, CHANNELS_AS_FOUND, CHANNELS_SPLIT } ChannelUse;

typedef struct {
    const char *language; /* as language_code() takes it; NULL or empty detects it */
    const char *prompt;   /* precedes each utterance, to guide spelling; may be NULL */
    float temperature;
    bool translate; /* into English */
    ChannelUse channels;
    bool word_times;    /* write word times out; phrases always have them */
    const char *source; /* the recording's name in warnings; NULL gives none */
    Stopper stopper;
    float evidence[MAX_LANGUAGES]; /* seconds of speech in each language so far */
} RecognitionOptions;

/* The model that the settings name, else an installed one. Returns NULL if there is neither. */
const char *recognizer_model(const Settings *settings);

/* Returns NULL on failure. */
Recognizer *recognizer_open(const Settings *settings, Error *error);
void recognizer_close(Recognizer *recognizer);

/* The model's name, or just "whisper" for a model from a folder. */
const char *recognizer_name(const Recognizer *recognizer);
/* Returns a language's code, or NULL past the last. */
const char *recognizer_language(const Recognizer *recognizer, int index);
/* Refuses a language or a prompt that the model cannot take. */
int recognizer_check(const Recognizer *recognizer, const RecognitionOptions *options, Error *error);
/* The language that was asked for, else the one most spoken so far, else NULL. */
const char *spoken_language(const Recognizer *recognizer, const RecognitionOptions *options);

/* Receives the phrases in order, each with a word or more. The model is not held during a call. */
typedef struct {
    int (*take)(void *context, Phrase *phrase);
    void *context;
} PhraseHandler;

int recognize(Recognizer *recognizer, RecognitionOptions *options, const Segment *segment,
              PhraseHandler handler, Error *error);

#endif
