/* Decimation by 2 through a cascade of biquads, which computes only the samples that it keeps. */
#ifndef DSP_SIGNAL_DECIMATOR_H
#define DSP_SIGNAL_DECIMATOR_H

#include "dsp/signal/biquad.h"

enum { DECIMATOR_SECTIONS = 3, DECIMATOR_DELAYS = 2 * DECIMATOR_SECTIONS };

/* Delays count pairs of samples. */
typedef struct {
    double taps[2 * DECIMATOR_DELAYS + 1];
    double past_even[DECIMATOR_DELAYS], past_odd[DECIMATOR_DELAYS];
    struct DecimatorPoles {
        double a1, a2, y1, y2;
    } poles[DECIMATOR_SECTIONS];
} Decimator;

Decimator decimator_of(const Biquad sections[DECIMATOR_SECTIONS]);
/* Gives count / 2 samples, starting with the first. `count` is even. */
void decimator_run(Decimator *decimator, float *out, const float *in, size_t count);

#endif
