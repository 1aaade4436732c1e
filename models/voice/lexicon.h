/* The pronunciation lexicon, searched in its packed form (train/voice/lexicon.py). */
#ifndef MODELS_VOICE_LEXICON_H
#define MODELS_VOICE_LEXICON_H

#include "models/nn/loader.h"
#include "models/voice/phonemes.h"

typedef struct {
    const uint8_t *entries, *starts;
    size_t size, blocks;
} Lexicon;

void lexicon_load(Lexicon *lexicon, const Loader *loader);

/* `word` is in lower case. Some, such as "record", sound different as a verb. */
bool lexicon_find(const Lexicon *lexicon, Sounds *sounds, const char *word, bool verb);

#endif
