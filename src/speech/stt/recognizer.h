/* Turns an utterance into text with Whisper. Threads may share it, and take turns. */
#ifndef SPEECH_STT_RECOGNIZER_H
#define SPEECH_STT_RECOGNIZER_H

#include "models/base/stopper.h"
#include "src/settings/settings.h"

enum {
    MAX_LANGUAGES = 100,
    LANGUAGE_CODE_SIZE = 8,
    MAX_UTTERANCE_TOKENS = 224,
    MAX_UTTERANCE_TEXT = 4096
};

typedef struct Recognizer Recognizer;

/* What the utterances of one recording have in common. Starts as all zeros. */
typedef struct {
    const char *language; /* a code such as "en" or "pt-BR"; NULL or empty detects it */
    const char *prompt; /* text that is taken to come before each, to guide spelling; may be NULL */
    float temperature;
    bool hasty; /* a text that comes twice is taken once, without checking which was said */
    Stopper stopper;
    float evidence[MAX_LANGUAGES]; /* for each language, in seconds */
} Listening;

typedef struct {
    char text[MAX_UTTERANCE_TEXT]; /* UTF-8 on one line; empty if there was no speech */
    int32_t tokens[MAX_UTTERANCE_TOKENS];
    int token_count;
    float temperature, mean_log_probability, compression_ratio, no_speech_probability;
} Recognition;

/* The model that the settings name, else an installed one. Returns NULL if there is neither. */
const char *recognizer_model(const Settings *settings);

/* Returns NULL on failure. */
Recognizer *recognizer_open(const Settings *settings, Error *error);
void recognizer_close(Recognizer *recognizer);

/* Of its model; just "whisper" for one from a folder. */
const char *recognizer_name(const Recognizer *recognizer);
/* Returns a language's code, or NULL past the last. */
const char *recognizer_language(const Recognizer *recognizer, int index);
/* Refuses a language or a prompt that the model cannot take. */
int recognizer_check(const Recognizer *recognizer, const Listening *listening, Error *error);
/* The language that was asked for, else the one most spoken so far, else NULL. */
const char *language_heard(const Recognizer *recognizer, const Listening *listening);

/* Takes up to 30 s of mono at 16 kHz. */
int recognize(Recognizer *recognizer, Listening *listening, const float *samples, size_t count,
              Recognition *result, Error *error);

#endif
