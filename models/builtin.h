/* The weights in builtin/, linked into the library. */
#ifndef MODELS_BUILTIN_H
#define MODELS_BUILTIN_H

#include <stdint.h>

extern const uint8_t builtin_weights[];
extern const uint32_t builtin_weights_size;
/* Taken at build time, to keep start-up short. */
extern const uint8_t builtin_weights_sha256[32];

#endif
