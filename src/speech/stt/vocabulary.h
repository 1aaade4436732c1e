/* Whisper's tokens: its text, its controls and its languages. */
#ifndef SPEECH_STT_VOCABULARY_H
#define SPEECH_STT_VOCABULARY_H

#include "models/tokenizers/byte_bpe.h"
#include "src/speech/stt/recognizer.h"

/* Starts as all zeros. Release it whether or not loading succeeds. */
typedef struct {
    ByteTokenizer *tokenizer;
    int32_t end; /* the ids below it are text */
    int32_t start, previous, transcribe, no_speech, no_timestamps;
    TokenList barred, barred_first;
    /* Their ids follow `start`. An English-only model has none. */
    char languages[MAX_LANGUAGES][LANGUAGE_CODE_SIZE];
    int language_count;
} Vocabulary;

void vocabulary_load(Vocabulary *vocabulary, const char *folder, int size, Error *error);
void vocabulary_release(Vocabulary *vocabulary);

/* Takes "pt", "pt-BR" or "PT_br". Returns the language's index, or -1. */
int vocabulary_language(const Vocabulary *vocabulary, const char *code);
/* Sets the result's text from its tokens. */
void vocabulary_spell(const Vocabulary *vocabulary, Recognition *result);

#endif
