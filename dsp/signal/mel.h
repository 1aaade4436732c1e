/* Whisper's log-mel spectrogram: 25 ms windows every 10 ms, at 16 kHz. */
#ifndef DSP_SIGNAL_MEL_H
#define DSP_SIGNAL_MEL_H

#include <stddef.h>

enum { MEL_RATE = 16000, MEL_HOP = 160, MAX_MEL_BANDS = 128 };

typedef struct Mel Mel;

/* Returns NULL when memory runs out. One thread may use it at a time. */
Mel *mel_create(int bands);
void mel_destroy(Mel *mel);

/* Fills [frames][bands], as if silence followed the samples. */
void mel_compute(Mel *mel, float *features, int frames, const float *samples, size_t count);

#endif
