/* The weights in builtin/, linked into the library. */
#ifndef MODELS_PULSE_BUILTIN_H
#define MODELS_PULSE_BUILTIN_H

#include <stdint.h>

extern const uint8_t builtin_weights[];
extern const uint32_t builtin_weights_size;
/* Taken at build time, to keep start-up short. */
extern const uint8_t builtin_weights_sha256[32];

/* Takes the weights' pages out of resident memory. They come back from the file if read again. */
void builtin_weights_evict(void);

#endif
