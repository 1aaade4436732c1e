/* LFM2 and Llama-style language models, such as SmolLM2. */
#ifndef MODELS_LANGUAGE_MODEL_H
#define MODELS_LANGUAGE_MODEL_H

#include "models/nn/stage.h"

enum { LM_STEP_TOKENS = 48, MAX_CONTEXT = 8192 };

typedef struct {
    Stage stage;
    Linear embedding; /* without weights in a model that starts from a later layer */
    Linear head;      /* its outputs are the vocabulary */
    int context;
} LanguageModel;

typedef struct {
    const LanguageModel *model;
    StageState stage;
    Cell *logits;
    /* A digest of the tokens before each position, by which a bookmark knows that it still holds.
     */
    uint64_t *digests;
} LanguageState;

/* A point to come back to. The caches are only cut back, but the convolutions cannot be rewound. */
typedef struct {
    int64_t position;
    uint64_t digest;
    float *history;
} Bookmark;

/* A `first_layer` above 0 leaves out the layers before it. */
void language_model_load(LanguageModel *model, const Loader *loader, int first_layer);
/* How many layers the checkpoint has, and whether it has the embedding that comes before them. */
int language_model_layers(const Loader *loader);
bool language_model_is_whole(const Checkpoint *file);

void language_state_init(LanguageState *state, const LanguageModel *model, Arena *arena);

static inline int language_room(const LanguageState *state)
{
    return state->model->context - (int)state->stage.position;
}

/* Reads tokens of the vocabulary, from one to as many as there is room for. */
void language_read(LanguageState *state, const int32_t *tokens, int count);
/* The same for one step of hidden states, which are already at stage_input(). */
void language_read_hidden(LanguageState *state, int count);
/*
 * The logits after each of the last `count` tokens, PADDED(vocabulary) apart. If there are several,
 * they were read in one call of at most LM_STEP_TOKENS.
 */
float *language_logits(LanguageState *state, int count);

/* A new bookmark is at the start. */
void bookmark_init(Bookmark *bookmark, const LanguageModel *model, Arena *arena);
void language_save(const LanguageState *state, Bookmark *bookmark);
/* Returns false, and changes nothing, if the tokens before the bookmark have since been replaced.
 */
bool language_restore(LanguageState *state, const Bookmark *bookmark);

#endif
