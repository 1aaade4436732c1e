/*
 * Limits how much lost audio is filled in. A timestamp costs a few bytes and can claim hours,
 * so all of an input's gaps together must stay in proportion to its size.
 */
#ifndef CONTAINER_GAPS_H
#define CONTAINER_GAPS_H

#include <stdbool.h>

#include "src/container/lookahead.h"

/* Starts as zeros. */
typedef struct {
    double spent;
    int64_t widest; /* samples a second, of all channels */
} GapBudget;

/* Call for each format in the input, since chained streams are decoded to the first one's. */
void gap_budget_note_format(GapBudget *budget, int rate, int channels);
/* Returns whether a gap may be filled, and if so counts it. It may peek ahead in the input. */
bool gap_budget_spend(GapBudget *budget, Lookahead input, double seconds);

#endif
