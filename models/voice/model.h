/* A voice from train/voice: a lexicon, letter-to-sound, and networks from phonemes to codes. */
#ifndef MODELS_VOICE_MODEL_H
#define MODELS_VOICE_MODEL_H

#include "models/pulse1/pulse1.h"
#include "models/voice/letters.h"
#include "models/voice/lexicon.h"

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
