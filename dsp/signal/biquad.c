#include "dsp/signal/biquad.h"

/* The bilinear transform of a two-pole filter, with both zeros at `zero` (1 or -1). */
static Biquad design(double cutoff, double q, double zero)
{
    const double angle = 2 * M_PI * cutoff;
    const double alpha = sin(angle) / (2 * q);
    const double gain = (1 + zero * cos(angle)) / (2 * (1 + alpha));
    return (Biquad){
        .b0 = gain,
        .b1 = -2 * zero * gain,
        .b2 = gain,
        .a1 = -2 * cos(angle) / (1 + alpha),
        .a2 = (1 - alpha) / (1 + alpha),
    };
}

Biquad biquad_lowpass(double cutoff, double q)
{
    return design(cutoff, q, -1);
}

Biquad biquad_highpass(double cutoff, double q)
{
    return design(cutoff, q, 1);
}

void biquad_settle_highpass(Biquad *filter, float value)
{
    filter->x1 = filter->x2 = value;
    filter->y1 = filter->y2 = 0;
}

static inline double advance(Biquad *f, double x)
{
    double y = f->b0 * x + f->b1 * f->x1 + f->b2 * f->x2 - f->a2 * f->y2 - f->a1 * f->y1;
    if (tail_has_died(y, f->y1))
        y = 0;
    f->x2 = f->x1;
    f->x1 = x;
    f->y2 = f->y1;
    f->y1 = y;
    return y;
}

void biquad_run(Biquad *filter, float *out, const float *in, size_t count)
{
    Biquad f = *filter;
    for (size_t i = 0; i < count; i++)
        out[i] = (float)advance(&f, in[i]);
    *filter = f;
}
