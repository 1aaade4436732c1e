/* Finds the members of an uncompressed zip file that is in memory. */
#ifndef MODELS_IMPORT_ZIP_H
#define MODELS_IMPORT_ZIP_H

#include "models/base/mapping.h"

typedef struct {
    Mapping file;
    size_t directory, members;
} Zip;

int zip_open(Zip *zip, Mapping file, Error *error);

/* `name` is what follows the top folder, which PyTorch names after the file. */
int zip_find(const Zip *zip, const char *name, Mapping *member, Error *error);

#endif
