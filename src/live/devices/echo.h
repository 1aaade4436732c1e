/* Acoustic echo cancellation, with SpeexDSP. */
#ifndef LIVE_DEVICES_ECHO_H
#define LIVE_DEVICES_ECHO_H

#include "dsp/signal/resampler.h"

typedef struct EchoCanceller EchoCanceller;

/* `cleaned` gets the microphone's audio, 10 to 20 ms later. Returns NULL when memory runs out. */
EchoCanceller *echo_create(int rate, SampleHandler cleaned, void *context);
void echo_destroy(EchoCanceller *echo);

/* SampleHandlers, for the audio just played and the audio just captured. */
int echo_played(void *canceller, const float *samples, size_t count);
int echo_heard(void *canceller, const float *samples, size_t count);

#endif
