#include "src/live/devices/pacer.h"

enum {
    WINDOW_FRAMES = 12,
    /* Callbacks take 10 ms at a time, so the queue's length always varies by that much. */
    SLIP_BEYOND_MS = 10,
    CUT_BEYOND_MS = 25,
    DROP_BEYOND_MS = 120,
};

void pacer_init(Pacer *pacer, int rate, int margin_ms)
{
    *pacer = (Pacer){.rate = rate, .margin = margin_ms * rate / 1000};
}

static int samples_in(const Pacer *pacer, int milliseconds)
{
    return milliseconds * pacer->rate / 1000;
}

/* Slipping two samples in an 80 ms frame at 16 kHz follows a clock drift of 1500 ppm. */
static void close_window(Pacer *pacer)
{
    const int spare = pacer->lowest - pacer->margin,
              lack = pacer->margin - pacer->total / pacer->frames;
    const int tolerance = samples_in(pacer, SLIP_BEYOND_MS), half_margin = pacer->margin / 2;
    const int slip = pacer->rate < 8000 * PACER_MAX_GROWTH ? pacer->rate / 8000 : PACER_MAX_GROWTH;
    pacer->excess = spare > samples_in(pacer, CUT_BEYOND_MS) ? spare : 0;
    pacer->slip = spare > tolerance                                            ? -slip
                  : lack > (tolerance < half_margin ? tolerance : half_margin) ? slip
                                                                               : 0;
    pacer->frames = pacer->total = 0;
}

Pacing pacer_next(Pacer *pacer, int queued, bool starved, int count)
{
    if (starved) {
        *pacer = (Pacer){.rate = pacer->rate, .margin = pacer->margin};
        return (Pacing){queued < pacer->margin ? pacer->margin - queued : 0, 0};
    }
    if (queued > pacer->margin + samples_in(pacer, DROP_BEYOND_MS)) {
        pacer->frames = pacer->total = pacer->excess = 0;
        return (Pacing){0, -count};
    }
    if (pacer->excess > 0) {
        const int cut = pacer->excess < count / 2 ? pacer->excess : count / 2;
        pacer->excess -= cut;
        return (Pacing){0, -cut};
    }
    pacer->lowest = pacer->frames == 0 || queued < pacer->lowest ? queued : pacer->lowest;
    pacer->total += queued;
    if (++pacer->frames == WINDOW_FRAMES)
        close_window(pacer);
    return (Pacing){0, pacer->slip};
}
