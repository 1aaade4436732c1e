/* Opens a model's folder: safetensors, a PyTorch archive or a Core ML bundle. */
#ifndef MODELS_IMPORT_IMPORT_H
#define MODELS_IMPORT_IMPORT_H

#include "models/weights/checkpoint.h"

/* Call checkpoint_close() afterwards, even on failure. */
int checkpoint_import(Checkpoint *checkpoint, const char *folder, Error *error);

#endif
