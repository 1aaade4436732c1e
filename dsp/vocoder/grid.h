/* The time grid and the units that the built-in codec's analysis and synthesis share. */
#ifndef DSP_VOCODER_GRID_H
#define DSP_VOCODER_GRID_H

#include <math.h>

enum {
    SPEECH_RATE = 16000,
    HOP = 160, /* hop t is centred on sample HOP * t + HOP / 2 */
    FRAME_HOPS = 8,
    FRAME = HOP * FRAME_HOPS,
    /* Analysis of a frame reads this many samples before it and after it. */
    ANALYSIS_MARGIN = 272,
    ANALYSIS_SPAN = FRAME + 2 * ANALYSIS_MARGIN,
    FFT_SIZE = 512,
    FFT_BINS = FFT_SIZE / 2 + 1,
};

/* Pitch is carried as log2 of the frequency in Hz, within these limits (52 to 512 Hz). */
#define PITCH_MIN 5.7f
#define PITCH_MAX 9.0f

/* A frame's level is coded separately, so the networks work alike on loud and quiet speech. */
enum { LEVELS = 16 };

/* Levels are 6 dB apart, and the highest stands for 1/2. Level 0 is played as silence. */
static inline float level_amplitude(float level)
{
    return exp2f(level - LEVELS);
}

#endif
