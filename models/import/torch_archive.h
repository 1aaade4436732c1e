/* Reads the tensors of a state dictionary that torch.save() wrote. */
#ifndef MODELS_IMPORT_TORCH_ARCHIVE_H
#define MODELS_IMPORT_TORCH_ARCHIVE_H

#include "models/weights/checkpoint.h"

/* `file` outlives the checkpoint. */
int torch_archive_read(Checkpoint *checkpoint, Mapping file, Error *error);

#endif
