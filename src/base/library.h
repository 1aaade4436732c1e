/* Loads a library when it is needed. Linking all that it brings along would slow every start. */
#ifndef BASE_LIBRARY_H
#define BASE_LIBRARY_H

#include <stddef.h>

#include "models/base/error.h"

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that is to be set */
} LibraryFunction;

/* It stays loaded for good. */
int library_load(const char *file, const LibraryFunction *functions, size_t count, Error *error);

#endif
