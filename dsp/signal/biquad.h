/* Second-order filter sections. */
#ifndef DSP_SIGNAL_BIQUAD_H
#define DSP_SIGNAL_BIQUAD_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* Double precision, because the poles of a 50 Hz filter lie close to the unit circle. */
typedef struct {
    double b0, b1, b2, a1, a2;
    double x1, x2, y1, y2;
} Biquad;

#define BIQUAD_BUTTERWORTH_Q 0.7071067811865476

/* `cutoff` is a fraction of the sample rate. */
Biquad biquad_lowpass(double cutoff, double q);
Biquad biquad_highpass(double cutoff, double q);

/* Puts a high-pass filter in its steady state for a constant input of `value`. */
void biquad_settle_highpass(Biquad *filter, float value);

/* `out` may be `in`. */
void biquad_run(Biquad *filter, float *out, const float *in, size_t count);

/* Whether a filter's tail can be flushed to zero, before it decays into slow denormals. */
static inline bool tail_has_died(double last, double older)
{
    return __builtin_expect(fabs(last) < 1e-12, 0) && fabs(older) < 1e-12;
}

#endif
