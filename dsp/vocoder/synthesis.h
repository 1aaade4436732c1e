/* A pulse train and a noise loop, each shaped by a filter that changes every hop. */
#ifndef DSP_VOCODER_SYNTHESIS_H
#define DSP_VOCODER_SYNTHESIS_H

#include "dsp/kernels/kernels.h"
#include "dsp/vocoder/grid.h"

enum {
    PULSE_POINTS = 64,
    NOISE_POINTS = 40,
    HOP_CONTROLS = PULSE_POINTS + NOISE_POINTS,
    NOISE_HOPS = 400,
    NOISE_LENGTH = NOISE_HOPS * HOP,
    /* A frame's last hop waits for the next frame's pitch, which holds back this many samples. */
    SYNTHESIS_DELAY = HOP + HOP / 2,
};

typedef struct Synthesiser Synthesiser;

/* `noise` has NOISE_LENGTH samples and outlives the result, which is NULL when memory runs out. */
Synthesiser *synthesiser_create(const Kernels *kernels, const float *noise);
void synthesiser_destroy(Synthesiser *synthesiser);

/*
 * Takes HOP_CONTROLS decoder outputs for each hop of a frame. Returns the number of samples in
 * `out`: FRAME, less SYNTHESIS_DELAY the first time.
 */
int synthesise_frame(Synthesiser *synthesiser, float *out, const float *controls,
                     const float pitch[FRAME_HOPS], float amplitude);
/* Ends the stream. Returns the number of samples that were held back. */
int synthesise_tail(Synthesiser *synthesiser, float *out);

#endif
