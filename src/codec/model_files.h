/* A model's files, which are built in, in memory, or in a folder. */
#ifndef CODEC_MODEL_FILES_H
#define CODEC_MODEL_FILES_H

#include <sys/stat.h>

#include "src/codec/family.h"

typedef struct {
    const char *name, *type;
} FileKind;

extern const FileKind file_kinds[WEIGHT_FILES];

/* A folder's files are mapped when it is opened, so that they may then be deleted or replaced. */
typedef struct ModelFiles {
    Embedded embedded;
    Checkpoint checkpoint;
    char *path; /* NULL unless it is in a folder */
    struct stat status;
    Error error; /* from reading its index, which matters only once a part needs the file */
} ModelFile;

/* Of the built-in families. Returns NULL for any other. */
const Family *model_find_family(const Checkpoint *file, Error *error);
void model_set_family(SpeechcodecModel *model, const Family *family);
/* Reads the name and the id. `hash` stands in for an id that is not stored, unless it is NULL. */
void model_read_identity(SpeechcodecModel *model, const char *hash, Error *error);

void folder_open(SpeechcodecModel *model, const char *folder, Error *error);
/* Gives a model that stores no id the SHA-256 of its file. */
void folder_hash(SpeechcodecModel *model);
/* Whether it was written in place. A mapping follows such a file, and faults past its new end. */
bool folder_file_changed(const ModelFile *file);

#endif
