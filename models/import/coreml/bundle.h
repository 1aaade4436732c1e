/* Reads a compiled Core ML bundle of one of the five known graphs as a checkpoint. */
#ifndef MODELS_IMPORT_COREML_BUNDLE_H
#define MODELS_IMPORT_COREML_BUNDLE_H

#include "models/weights/checkpoint.h"

/* `weights` outlives the checkpoint, and `graph` need not. */
int bundle_read(Checkpoint *checkpoint, Mapping graph, Mapping weights, Error *error);

#endif
