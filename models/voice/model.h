/* A voice from train/voice: a lexicon, letter-to-sound, and networks from phonemes to codes. */
#ifndef MODELS_VOICE_MODEL_H
#define MODELS_VOICE_MODEL_H

#include "models/nn/loader.h"
#include "models/nn/stage.h"
#include "models/pulse1/pulse1.h"
#include "models/voice/phonemes.h"

typedef struct {
    const uint8_t *entries, *starts;
    size_t size, blocks;
} Lexicon;

void lexicon_load(Lexicon *lexicon, const Loader *loader);

/* `word` is in lower case. Some, such as "record", sound different as a verb. */
bool lexicon_find(const Lexicon *lexicon, Sounds *sounds, const char *word, bool verb);

enum { MAX_LETTERS = 24 };

void letters_load(Stage *letters, const Loader *loader);

/* `state` takes MAX_LETTERS tokens, and `word` has at most as many. It reads only a to z. */
void sound_out(StageState *state, Sounds *sounds, const char *word);

/* As in train/voice/network.py. */
enum {
    TEXT_STEP = 32, /* the tokens that a text stage takes at once */
    TOKEN_NEIGHBOURS = 2,
    TOKEN_FEATURES = (SYMBOLS + TOKEN_FLAGS) * (2 * TOKEN_NEIGHBOURS + 1),
    TOKEN_STATE = 128,
    PROGRESS_POINTS = 6,
    HOP_FEATURES = TOKEN_STATE + 3 + PROGRESS_POINTS + 1,
    HOP_TOKEN = 64,
};

typedef struct {
    char name[MAX_MODEL_NAME + 1];
    Lexicon lexicon;
    Stage letters, backwards, forwards, hops, frames;
    const float *feedback;
    VocoderModel codec; /* only its tables and heads are loaded */
} VoiceModel;

/* `codec` is the file of the model with `id`. Refuses a voice that was trained for another. */
void voice_model_load(VoiceModel *model, const Loader *loader, const Checkpoint *codec,
                      const char *id);

#endif
