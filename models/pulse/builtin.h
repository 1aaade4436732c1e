/* The weights in builtin/, linked into the library. */
#ifndef MODELS_PULSE_BUILTIN_H
#define MODELS_PULSE_BUILTIN_H

#include "models/base/mapping.h"

/* Do not pass these to mapping_close(). */
extern const Mapping builtin_model, builtin_natural, builtin_denoiser;
/* Computed at build time, to keep start-up short. */
extern const uint8_t builtin_model_sha256[SHA256_SIZE];

/* Takes the weights' pages out of resident memory. They come back from the file if read again. */
void builtin_evict(const Mapping *weights);

#endif
