/* The table of built-in models, whose weights are linked into the library. */
#ifndef CODEC_BUILTINS_H
#define CODEC_BUILTINS_H

#include "models/base/embedded.h"

/* The files of a model. Only the first is required. */
typedef enum { FILE_MODEL, FILE_ENCODER, FILE_NATURAL, FILE_DENOISER, WEIGHT_FILES } WeightFile;

typedef struct {
    const char *name;
    const char *id; /* 32 bytes in hexadecimal */
    const struct Family *family;
    Embedded files[WEIGHT_FILES];
} Builtin;

enum { BUILTINS = 2 };

/* Oldest first. */
extern const Builtin builtins[BUILTINS];

/* Returns NULL if there is none of that name. */
const Builtin *builtin_named(const char *name);

#endif
