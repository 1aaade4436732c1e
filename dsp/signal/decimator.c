/*
 * Multiplying a section's numerator B(z) and denominator A(z) by A(-z) leaves only even delays in
 * the feedback, which can then run at the lower rate. The numerators combine into one FIR filter.
 */
#include "dsp/signal/decimator.h"

#include <string.h>

#include "dsp/kernels/wide_loops.h"

enum { PIECE = 128, TAPS = 2 * DECIMATOR_DELAYS + 1 };

static void multiply_by_quadratic(double taps[TAPS], double c0, double c1, double c2)
{
    for (int i = TAPS - 1; i >= 0; i--)
        taps[i] = c0 * taps[i] + (i > 0 ? c1 * taps[i - 1] : 0) + (i > 1 ? c2 * taps[i - 2] : 0);
}

Decimator decimator_of(const Biquad sections[DECIMATOR_SECTIONS])
{
    Decimator d = {.taps = {1}};
    for (int i = 0; i < DECIMATOR_SECTIONS; i++) {
        const Biquad *f = &sections[i];
        multiply_by_quadratic(d.taps, f->b0, f->b1, f->b2);
        multiply_by_quadratic(d.taps, 1, -f->a1, f->a2);
        d.poles[i] = (struct DecimatorPoles){2 * f->a2 - f->a1 * f->a1, f->a2 * f->a2, 0, 0};
    }
    return d;
}

static void apply_zeros(Decimator *d, double *restrict out, const float *in, size_t pairs)
{
    double even[DECIMATOR_DELAYS + PIECE], odd[DECIMATOR_DELAYS + PIECE];
    memcpy(even, d->past_even, sizeof d->past_even);
    memcpy(odd, d->past_odd, sizeof d->past_odd);
    for (size_t i = 0; i < pairs; i++) {
        even[DECIMATOR_DELAYS + i] = in[2 * i];
        odd[DECIMATOR_DELAYS + i] = in[2 * i + 1];
    }
    for (size_t i = 0; i < pairs; i++) {
        double sum = d->taps[TAPS - 1] * even[i];
        for (int k = 0; k < DECIMATOR_DELAYS; k++)
            sum += d->taps[TAPS - 2 - 2 * k] * odd[i + k] +
                   d->taps[TAPS - 3 - 2 * k] * even[i + k + 1];
        out[i] = sum;
    }
    memcpy(d->past_even, even + pairs, sizeof d->past_even);
    memcpy(d->past_odd, odd + pairs, sizeof d->past_odd);
}

static void apply_poles(Decimator *d, float *out, const double *in, size_t count)
{
    struct DecimatorPoles poles[DECIMATOR_SECTIONS];
    memcpy(poles, d->poles, sizeof poles);
    for (size_t i = 0; i < count; i++) {
        double y = in[i];
        for (struct DecimatorPoles *f = poles; f < poles + DECIMATOR_SECTIONS; f++) {
            y = y - f->a2 * f->y2 - f->a1 * f->y1;
            f->y2 = f->y1;
            f->y1 = y;
        }
        out[i] = (float)y;
    }
    for (int i = 0; i < DECIMATOR_SECTIONS; i++) {
        const bool died = tail_has_died(poles[i].y1, poles[i].y2);
        d->poles[i].y1 = died ? 0 : poles[i].y1;
        d->poles[i].y2 = died ? 0 : poles[i].y2;
    }
}

WIDE_LOOPS void decimator_run(Decimator *decimator, float *out, const float *in, size_t count)
{
    for (size_t done = 0; done < count / 2; done += PIECE) {
        const size_t pairs = count / 2 - done < PIECE ? count / 2 - done : PIECE;
        double filtered[PIECE];
        apply_zeros(decimator, filtered, in + 2 * done, pairs);
        apply_poles(decimator, out + done, filtered, pairs);
    }
}
