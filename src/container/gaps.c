#include "src/container/gaps.h"

#include <math.h>

enum {
    FREE_SECONDS = 30,
    BYTES_PER_SECOND = 20,   /* input needed per second of gap: a tenth of .spch's rate */
    MAX_GAP_SECONDS = 3600,  /* a longer gap is taken for a wrong timestamp */
    USUAL_WIDTH = 4 * 48000, /* samples a second; above it, gaps cost in proportion */
};

void gap_budget_note_format(GapBudget *budget, int rate, int channels)
{
    const int64_t width = (int64_t)rate * channels;
    budget->widest = width > budget->widest ? width : budget->widest;
}

/* Whether the input has at least `bytes`. A pipe's size is unknown, so this peeks ahead. */
static bool has_size(Lookahead input, double bytes)
{
    const double ahead = bytes - (double)input.position;
    if (ahead <= 0 || bytes <= (double)input.size)
        return true;
    return ahead <= MAX_LOOKAHEAD &&
           (double)input.peek(input.context, (size_t)ceil(ahead)).size >= ahead;
}

bool gap_budget_spend(GapBudget *budget, Lookahead input, double seconds)
{
    const double total = budget->spent + seconds * fmax(1, (double)budget->widest / USUAL_WIDTH);
    if (seconds > MAX_GAP_SECONDS || !has_size(input, (total - FREE_SECONDS) * BYTES_PER_SECOND))
        return false;
    budget->spent = total;
    return true;
}
