/* Letter-to-sound conversion, for words that the lexicon lacks (train/voice/letters.py). */
#ifndef MODELS_VOICE_LETTERS_H
#define MODELS_VOICE_LETTERS_H

#include "models/nn/stage.h"
#include "models/voice/phonemes.h"

enum { MAX_LETTERS = 24 };

void letters_load(Stage *letters, const Loader *loader);

/* `state` takes MAX_LETTERS tokens, and `word` has at most as many. It reads only a to z. */
void sound_out(StageState *state, Sounds *sounds, const char *word);

#endif
