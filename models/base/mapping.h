/* A model's file, mapped into memory. */
#ifndef MODELS_BASE_MAPPING_H
#define MODELS_BASE_MAPPING_H

#include "dsp/bytes.h"
#include "models/base/error.h"

enum { SHA256_SIZE = 32 };

/* Starts as all zeros. */
typedef Bytes Mapping;

bool folder_has(const char *folder, const char *name);

/* Refuses an empty file, and one of more than `limit` bytes. */
int mapping_open(Mapping *mapping, const char *folder, const char *name, size_t limit,
                 Error *error);
void mapping_close(Mapping *mapping);

/* Takes the file's pages out of resident memory. They come back if they are read again. */
void mapping_evict(const Mapping *mapping);
void mapping_hash(const Mapping *mapping, uint8_t hash[SHA256_SIZE]);

/* Returns the object that a JSON file holds, or NULL. */
struct json_t *read_json_file(const char *folder, const char *name, size_t limit, Error *error);

#endif
