/* Reads the index of a safetensors file that is already in memory. */
#ifndef WEIGHTS_SAFETENSORS_H
#define WEIGHTS_SAFETENSORS_H

#include "models/weights/checkpoint.h"

/* `bytes` outlives the checkpoint. The file's metadata become its options, if it has none yet. */
int safetensors_read(Checkpoint *checkpoint, const uint8_t *bytes, size_t size, Error *error);

#endif
