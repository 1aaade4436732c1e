#include "src/live/link/loss.h"

#include <math.h>

#include "src/live/link/wire.h"

#define HOLD_SECONDS 10.0
#define TOLERATED 0.005 /* the share of frames that may be left to concealment */

enum { WINDOW = 48 };

/* Concealing one stray loss is better than delaying the whole call for it. */
static int depth_needed(uint64_t history, int run)
{
    const int losses = __builtin_popcountll(history & ((UINT64_C(1) << WINDOW) - 1));
    int depth = losses > 1 ? run : 0;
    while (losses > 1 && depth < MAX_REDUNDANCY &&
           pow((double)losses / WINDOW, depth + 1) > TOLERATED)
        depth++;
    return depth;
}

void loss_note(LossMeter *meter, int64_t lost, double now)
{
    /* No FEC bridges an outage, so it counts as a single loss. */
    const int run = lost > MAX_REDUNDANCY ? 1 : (int)lost;
    if (now - meter->last_loss > HOLD_SECONDS)
        meter->history = 0;
    meter->history = (meter->history << run | ((UINT64_C(1) << run) - 1)) << 1;
    if (run > 0)
        meter->last_loss = now;
    const int needed = depth_needed(meter->history, run);
    if (needed >= meter->depth || now > meter->held_until) {
        meter->depth = needed;
        meter->held_until = now + HOLD_SECONDS;
    }
}
