/* Reads the tensors of a state dictionary that torch.save() wrote: a pickle inside a zip file. */
#ifndef MODELS_IMPORT_TORCH_ARCHIVE_H
#define MODELS_IMPORT_TORCH_ARCHIVE_H

#include "models/base/utf8.h"
#include "models/weights/checkpoint.h"

typedef enum {
    PICKLE_NONE,
    PICKLE_INTEGER,
    PICKLE_TEXT,
    PICKLE_TUPLE,
    PICKLE_DICTIONARY, /* items alternate between keys and values */
    PICKLE_TENSOR,     /* its items are the arguments of _rebuild_tensor_v2 */
    PICKLE_STORAGE_TYPE,
    PICKLE_DICTIONARY_MAKER,
    PICKLE_TENSOR_MAKER,
} PickleKind;

typedef struct PickleValue {
    PickleKind kind;
    int64_t integer; /* of a storage type, its TensorType */
    Text text;
    struct PickleValue **items;
    size_t count, capacity;
} PickleValue;

/* Returns NULL on failure. Persistent ids are not resolved, but kept as they are. */
const PickleValue *pickle_read(Mapping pickle, Arena *arena, Error *error);

/* `file` outlives the checkpoint. */
int torch_archive_read(Checkpoint *checkpoint, Mapping file, Error *error);

#endif
