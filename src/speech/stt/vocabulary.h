/* Whisper's tokens: text, controls, languages and timestamps, and the heads that time them. */
#ifndef SPEECH_STT_VOCABULARY_H
#define SPEECH_STT_VOCABULARY_H

#include "models/tokenizers/byte_bpe.h"
#include "models/whisper.h"
#include "src/speech/stt/languages.h"

enum { MAX_ALIGNMENT_HEADS = 512 };

/* Starts as all zeros. Release it whether or not loading succeeds. */
typedef struct {
    ByteTokenizer *tokenizer;
    int32_t end; /* the ids below it are text */
    int32_t start, previous, transcribe, translate, no_speech;
    int32_t first_time; /* the timestamp 0; one for each position of the audio follows */
    TokenList barred;   /* suppressed tokens: symbols that are not spoken */
    TokenList sounds;   /* those of them with which subtitles describe a sound, as in [Music] */
    /* Their ids follow `start`. An English-only model has none. */
    char languages[MAX_LANGUAGES][LANGUAGE_CODE_SIZE];
    int language_count;
    /* The heads whose cross-attention follows the speech. */
    WhisperHead alignment_heads[MAX_ALIGNMENT_HEADS];
    int alignment_head_count;
} Vocabulary;

void vocabulary_load(Vocabulary *vocabulary, const char *folder, const Whisper *model,
                     Error *error);
void vocabulary_release(Vocabulary *vocabulary);

/* Takes whatever language_code() does. Returns the language's index, or -1. */
int vocabulary_language(const Vocabulary *vocabulary, const char *name);

#endif
