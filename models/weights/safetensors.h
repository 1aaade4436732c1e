/* Reads the index of a safetensors file. */
#ifndef WEIGHTS_SAFETENSORS_H
#define WEIGHTS_SAFETENSORS_H

#include "models/base/embedded.h"
#include "models/weights/checkpoint.h"

/* `bytes` outlives the checkpoint. The file's metadata become its options, if it has none yet. */
int safetensors_read(Checkpoint *checkpoint, const uint8_t *bytes, size_t size, Error *error);
/* Maps a file, and reads its index. */
int safetensors_open(Checkpoint *checkpoint, const char *folder, const char *name, Error *error);
/* A faster safetensors_read() without checks, for a file that is linked into the program. */
int safetensors_read_builtin(Checkpoint *checkpoint, Embedded file, Error *error);

/* Returns the name of the folder's safetensors file, or NULL. */
const char *checkpoint_safetensors_name(const char *folder);
/* Maps the folder's safetensors file, and reads its index. */
int checkpoint_open_safetensors(Checkpoint *checkpoint, const char *folder, Error *error);

#endif
