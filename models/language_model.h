/* LFM2 and Llama-style language models, such as SmolLM2. */
#ifndef MODELS_LANGUAGE_MODEL_H
#define MODELS_LANGUAGE_MODEL_H

#include "models/nn/stage.h"

enum { LM_STEP_TOKENS = 48, MAX_CONTEXT = 8192 };

typedef struct {
    Stage stage;
    Linear embedding; /* has no weights if the first layers are left out */
    Linear head;      /* its outputs are the vocabulary */
    int context;
} LanguageModel;

typedef struct {
    const LanguageModel *model;
    StageState stage;
    Cell *logits;
    /* A hash of the tokens before each position, to check that a bookmark is still valid. */
    uint64_t *digests;
} LanguageState;

/* A saved position. KV caches are simply truncated, but convolution state has to be copied. */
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

/* Feeds tokens to the model: at least one, and at most as many as the context has room for. */
void language_read(LanguageState *state, const int32_t *tokens, int count);
/* Feeds one step of hidden states, which the caller has put at stage_input(). */
void language_read_hidden(LanguageState *state, int count);
/*
 * The logits after each of the last `count` tokens, PADDED(vocabulary) apart. With a `count` above
 * 1, those tokens must have been fed in one call of at most LM_STEP_TOKENS.
 */
float *language_logits(LanguageState *state, int count);

/* A new bookmark points at position 0. */
void bookmark_init(Bookmark *bookmark, const LanguageModel *model, Arena *arena);
void language_save(const LanguageState *state, Bookmark *bookmark);
/* Returns false, and changes nothing, if the tokens before the bookmark have been replaced. */
bool language_restore(LanguageState *state, const Bookmark *bookmark);

#endif
