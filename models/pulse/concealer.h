/* Makes up lost frames. The heads run only when a frame is lost, over the last few that were heard.
 */
#ifndef MODELS_PULSE_CONCEALER_H
#define MODELS_PULSE_CONCEALER_H

#include "models/pulse/heads.h"

enum { CONCEALER_HISTORY = 10 };

typedef struct {
    HeadsState heads;
    bool repeat;                      /* repeat the last frame instead of asking the heads */
    Frame history[CONCEALER_HISTORY]; /* oldest first */
    int remembered, lost_in_a_row;
} Concealer;

void concealer_init(Concealer *concealer, const Heads *heads, bool repeat, Arena *arena);

/* Records a frame that arrived. */
void concealer_hear(Concealer *concealer, const Frame *frame);
/* Predicts a lost frame, and returns the gain to play it at, which fades over a long loss. */
float concealer_invent(Concealer *concealer, Frame *frame);

#endif
