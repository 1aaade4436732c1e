/* A stage's attention, and its sliding caches. */
#ifndef MODELS_ATTENTION_H
#define MODELS_ATTENTION_H

#include "models/stage.h"

void attention_state_init(StageState *state, Arena *arena);

/* From the step's queries, keys and values in `wide` to its results in `branch`. */
void attend(StageState *state, int layer, const Cell *turns);

#endif
