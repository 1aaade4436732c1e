/* Converts float samples, with full scale at 1, to integers. */
#ifndef DSP_SIGNAL_SAMPLES_H
#define DSP_SIGNAL_SAMPLES_H

#include <math.h>
#include <stdint.h>

/* Rounds and clips. */
static inline int32_t pcm_integer(float sample, float full_scale)
{
    const float x = sample * full_scale, top = full_scale - 1;
    return (int32_t)lrintf(x > top ? top : x < -full_scale ? -full_scale : x);
}

#endif
