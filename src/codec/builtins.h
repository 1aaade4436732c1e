/* The table of built-in models, whose weights are linked into the library. */
#ifndef CODEC_BUILTINS_H
#define CODEC_BUILTINS_H

#include <stdbool.h>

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

/* The weights for models/classifier.h, which every model shares. */
extern const Embedded builtin_classifier;

/* A build may leave a model's weights out. */
static inline bool builtin_is_linked(const Builtin *builtin)
{
    return builtin->files[FILE_MODEL].start;
}

/* Returns NULL if there is none of that name. */
const Builtin *builtin_named(const char *name);

#endif
