/* Makes up lost frames. The heads run only when a frame is lost, over the last few that were heard.
 */
#ifndef MODELS_PULSE_CONCEALER_H
#define MODELS_PULSE_CONCEALER_H

#include <math.h>

#include "models/pulse/heads.h"

enum { CONCEALER_HISTORY = 10 };

typedef struct {
    HeadsState heads;
    bool repeat;                      /* repeat the last frame instead of asking the heads */
    Frame history[CONCEALER_HISTORY]; /* oldest first */
    int remembered, lost_in_a_row;
} Concealer;

/* What is made up blurs after two frames. From there each is 6 dB down, until the rest are silent.
 */
static inline float concealment_gain(int lost_in_a_row)
{
    enum { FULL_GAIN_FRAMES = 2, AUDIBLE_FRAMES = 8 };
    const int fading = lost_in_a_row - FULL_GAIN_FRAMES;
    return lost_in_a_row > AUDIBLE_FRAMES ? 0 : fading > 0 ? ldexpf(1, -fading) : 1;
}

void concealer_init(Concealer *concealer, const Heads *heads, bool repeat, Arena *arena);

/* Takes note of a frame that arrived. */
void concealer_hear(Concealer *concealer, const Frame *frame);
/* Fills in the next frame, and returns the gain to play it at, which fades over a long loss. */
float concealer_invent(Concealer *concealer, Frame *frame);

#endif
