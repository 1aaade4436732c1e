/* The user's own pronunciations, from the file of voice.dictionary. docs/voice.md has its form. */
#ifndef SPEECH_TEXT_DICTIONARY_H
#define SPEECH_TEXT_DICTIONARY_H

#include "models/base/error.h"
#include "models/base/utf8.h"
#include "models/voice/phonemes.h"

typedef struct {
    Text word;
    Text respelling;    /* empty if the entry has phonemes */
    bool has_syllables; /* the respelling shows its stress, as "shih-VAWN" does */
    Sounds sounds;
} Entry;

typedef struct Dictionary Dictionary;

/* Returns NULL on failure. */
Dictionary *dictionary_load(const char *path, Error *error);
void dictionary_destroy(Dictionary *dictionary);
/* The number of entries that have phonemes. */
int dictionary_count_phonemes(const Dictionary *dictionary);

/*
 * Respells a clean sentence. If the voice `takes_sounds`, a word with phonemes or syllables becomes
 * a private-use character, which a clean sentence never has. Release the result with free(). It is
 * NULL when memory runs out.
 */
char *dictionary_apply(const Dictionary *dictionary, Text sentence, bool takes_sounds);
bool stands_for_entry(uint32_t character);
/* Returns NULL if the character stands for none. `dictionary` may be NULL. */
const Entry *dictionary_entry(const Dictionary *dictionary, uint32_t character);

#endif
