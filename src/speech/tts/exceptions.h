/* Words that the lexicon alone would get wrong: homographs, interjections and initialisms. */
#ifndef SPEECH_TTS_EXCEPTIONS_H
#define SPEECH_TTS_EXCEPTIONS_H

#include "models/base/utf8.h"
#include "models/voice/phonemes.h"

/* A word among those of its phrase. One that is not there is empty. */
typedef struct {
    Text earlier, before, word, after;
    const char *sentence; /* its words, with spaces between */
} Neighbours;

/* A guess, for words such as "record". */
bool is_verb(const Neighbours *neighbours);

/* These take a word in lower case. */
bool find_exception(Sounds *sounds, const char *word, const Neighbours *neighbours);
/* A syllable of a respelling that no spelling rule gives, such as "ih" or "zhuh". */
bool find_syllable(Sounds *sounds, const char *syllable);
/* Whether a word in capitals is said letter by letter. `known` says that the lexicon has it. */
bool is_initialism(const char *word, bool known, bool among_capitals);

#endif
