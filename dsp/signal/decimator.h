/* A cascade of biquads that keeps every second sample, and computes no other. */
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
/* `count` is even, and gives half as many. The first sample is among those kept. */
void decimator_run(Decimator *decimator, float *out, const float *in, size_t count);

#endif
