/* Reads a compiled Core ML bundle of one of the five known graphs as a checkpoint. */
#ifndef WEIGHTS_BUNDLE_H
#define WEIGHTS_BUNDLE_H

#include "models/weights/checkpoint.h"

/* `weights` outlives the checkpoint, and `graph` need not. */
int bundle_read(Checkpoint *checkpoint, Mapping graph, Mapping weights, Error *error);

#endif
