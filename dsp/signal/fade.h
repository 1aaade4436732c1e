/* The fade-out of packet loss concealment. */
#ifndef DSP_SIGNAL_FADE_H
#define DSP_SIGNAL_FADE_H

#include <math.h>

/* Concealed speech blurs after two frames, so each later one is 6 dB down, and then muted. */
static inline float concealment_gain(int lost_in_a_row)
{
    enum { FULL_GAIN_FRAMES = 2, AUDIBLE_FRAMES = 8 };
    const int fading = lost_in_a_row - FULL_GAIN_FRAMES;
    return lost_in_a_row > AUDIBLE_FRAMES ? 0 : fading > 0 ? ldexpf(1, -fading) : 1;
}

#endif
