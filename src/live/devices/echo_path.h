/*
 * Keeps the echo within the adaptive filter's reach. The filter covers 250 ms and assumes one clock
 * for both devices, so this measures the echo's bulk delay and its drift, by GCC-PHAT, and delays
 * and resamples the reference to match.
 */
#ifndef LIVE_DEVICES_ECHO_PATH_H
#define LIVE_DEVICES_ECHO_PATH_H

#include <stdbool.h>

#include "dsp/signal/resampler.h"

typedef struct EchoPath EchoPath;

/* Returns NULL when memory runs out. */
EchoPath *echo_path_create(int rate);
void echo_path_destroy(EchoPath *path);

/* Converts what was played to the microphone's clock, and passes it on. */
int echo_path_resample(EchoPath *path, const float *played, size_t count, SampleHandler handler,
                       void *context);

/*
 * Takes a block from the microphone with its block of the resampled reference, which it replaces by
 * the delayed one. Returns true if the delay has changed, which voids what the filter has learnt.
 */
bool echo_path_align(EchoPath *path, const float *heard, float *reference, size_t count);

#endif
