/* Uncompressed little-endian samples, to and from floats with full scale at 1. */
#ifndef FORMATS_AUDIO_PCM_H
#define FORMATS_AUDIO_PCM_H

#include <stddef.h>
#include <stdint.h>

#include "dsp/signal/audio_format.h"

typedef enum { PCM_U8, PCM_S16, PCM_S24, PCM_S32, PCM_F32, PCM_F64 } PcmEncoding;

/* Indexed by PcmEncoding, and ended by NULL. */
extern const char *const pcm_names[];

int pcm_size(PcmEncoding encoding);
void pcm_decode(float *samples, const uint8_t *bytes, size_t count, PcmEncoding encoding);
/* For PCM_S16, PCM_S24 and PCM_F32. The integers are clipped. */
void pcm_encode(uint8_t *bytes, const float *samples, size_t count, PcmEncoding encoding);

#endif
