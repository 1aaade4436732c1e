#include "dsp/signal/biquad.h"

#include <math.h>
#include <stdbool.h>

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

/* A tail that decays for ever would end in denormals, which are slow. */
static inline bool has_died(double last, double older)
{
    return __builtin_expect(fabs(last) < 1e-12, 0) && fabs(older) < 1e-12;
}

static inline double advance(Biquad *f, double x)
{
    double y = f->b0 * x + f->b1 * f->x1 + f->b2 * f->x2 - f->a2 * f->y2 - f->a1 * f->y1;
    if (has_died(y, f->y1))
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

/* Each section's output is the next one's input, so they share that history. */
static inline double advance_cascade(const Biquad *f, double last[BIQUAD_CASCADE + 1],
                                     double older[BIQUAD_CASCADE + 1], double x)
{
    for (int i = 0; i < BIQUAD_CASCADE; i++) {
        const double y = f[i].b0 * (x + older[i]) + f[i].b1 * last[i] - f[i].a2 * older[i + 1] -
                         f[i].a1 * last[i + 1];
        older[i] = x;
        x = y;
    }
    return older[BIQUAD_CASCADE] = x;
}

void biquad_decimate(Biquad filters[BIQUAD_CASCADE], float *out, const float *in, size_t count)
{
    enum { CHECKED_EVERY = 16 };
    double last[BIQUAD_CASCADE + 1] = {filters->x1}, older[BIQUAD_CASCADE + 1] = {filters->x2};
    for (int i = 0; i < BIQUAD_CASCADE; i++) {
        last[i + 1] = filters[i].y1;
        older[i + 1] = filters[i].y2;
    }
    /* A step overwrites the older history, so the two change places. */
    for (size_t at = 0; at < count; at += 2) {
        out[at / 2] = (float)advance_cascade(filters, last, older, in[at]);
        advance_cascade(filters, older, last, in[at + 1]);
        for (int i = 1; at % CHECKED_EVERY == 0 && i <= BIQUAD_CASCADE; i++)
            if (has_died(last[i], older[i]))
                last[i] = older[i] = 0;
    }
    filters->x1 = last[0];
    filters->x2 = older[0];
    for (int i = 0; i < BIQUAD_CASCADE; i++) {
        filters[i].y1 = last[i + 1];
        filters[i].y2 = older[i + 1];
    }
}
