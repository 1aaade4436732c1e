/* A stage's attention: to its own tokens through sliding caches, and to another stage's results. */
#ifndef MODELS_NN_ATTENTION_H
#define MODELS_NN_ATTENTION_H

#include "models/nn/stage.h"

void attention_state_init(StageState *state, Arena *arena);

/* Self-attention. Reads the step's queries, keys and values in `wide`, and writes to `branch`. */
void attend(StageState *state, int layer, const Cell *turns);

/*
 * Caches every layer's cross-attention keys and values for a source of `count` tokens. `batch` is
 * at most the state's first step size.
 */
void remember_source(StageState *state, const Cell *source, int count, int batch);
/* Cross-attention. Reads the step's queries in `wide`, and writes to `branch`. */
void attend_to_source(StageState *state, int layer);
/* One head's keys of the source, as a packed float matrix of PADDED(source_count) rows. */
void read_source_keys(const StageState *state, int layer, int head, float *keys);

#endif
