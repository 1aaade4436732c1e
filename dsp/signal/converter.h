/* Converts rate and channels. Stereo stays stereo, and anything else is mixed through mono. */
#ifndef DSP_SIGNAL_CONVERTER_H
#define DSP_SIGNAL_CONVERTER_H

#include "dsp/signal/audio_format.h"
#include "dsp/signal/resampler.h"

typedef struct Converter Converter;

/* `handler` gets at most 512 frames at once. Returns NULL when memory runs out. */
Converter *converter_create(AudioFormat from, AudioFormat to, SampleHandler handler, void *context);
void converter_destroy(Converter *converter);
/* Uses the kernels of `level` instead of the best available. */
void converter_use_cpu(Converter *converter, CpuLevel level);

/* The samples are finite. Both fail only if the handler does. */
int converter_push(Converter *converter, const float *interleaved, size_t frames);
int converter_finish(Converter *converter);

#endif
