/* A streaming resampler whose output lines up with its input and has the matching length. */
#ifndef DSP_SIGNAL_RESAMPLER_H
#define DSP_SIGNAL_RESAMPLER_H

#include <stddef.h>
#include <stdint.h>

#include "dsp/kernels/cpu.h"

enum { MAX_RESAMPLED_CHANNELS = 2 };

typedef struct Resampler Resampler;

/* Receives output in pieces. A negative result aborts the resampler's call, and is passed on. */
typedef int (*SampleHandler)(void *context, const float *samples, size_t count);

/*
 * Channels are interleaved, and counts are per channel. Equal rates pass samples through. Returns
 * NULL when memory runs out.
 */
Resampler *resampler_create(int from_rate, int to_rate, int channels, SampleHandler handler,
                            void *context);
void resampler_destroy(Resampler *resampler);
/* Uses the kernels of `level` instead of the best available. */
void resampler_use_cpu(Resampler *resampler, CpuLevel level);

int resampler_push(Resampler *resampler, const float *samples, size_t count);
/* Flushes, so that the whole output is resampled_length() of the whole input. */
int resampler_finish(Resampler *resampler);

/* Rounds up, so that no input is left out. */
static inline int64_t resampled_length(int64_t length, int from_rate, int to_rate)
{
    return length / from_rate * to_rate +
           (length % from_rate * to_rate + from_rate - 1) / from_rate;
}

#endif
