/* Parts stereo into a talker on each side, where it has them, without each one's bleed. */
#ifndef DSP_SIGNAL_TALKERS_H
#define DSP_SIGNAL_TALKERS_H

#include "dsp/signal/mixer.h"
#include "dsp/signal/stereo.h"

enum { SIDES = 2, TALKERS_AHEAD = 6 /* frames */ };

typedef struct {
    Mixer mixer;
    bool forced;            /* channels that differ at all are parted */
    bool apart, were_apart; /* now, and ever */
    int main_side;          /* gets the mix while they are not */
    bool heard[SIDES];
} Talkers;

void talkers_init(Talkers *talkers, int rate, bool forced);
void talkers_begin_frame(Talkers *talkers, const StereoWindow *window);
void talkers_route(Talkers *talkers, float parted[SIDES][STEREO_PIECE], const float *interleaved,
                   size_t count);

#endif
