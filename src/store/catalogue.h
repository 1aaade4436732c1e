/* The published models that can be fetched by name. */
#ifndef STORE_CATALOGUE_H
#define STORE_CATALOGUE_H

#include <stdint.h>

#define MOSS_NANO "moss-nano"
#define MOSS_TTS "moss-tts"
#define WHISPER_TINY "whisper-tiny"
#define WHISPER_BASE "whisper-base"
#define WHISPER_SMALL "whisper-small"
#define LFM2 "lfm2.5-350m"
#define SMOLLM2 "smollm2-135m"

/* MODEL_CODEC is a published codec. The built-in family counts as MODEL_OTHER. */
typedef enum { MODEL_OTHER, MODEL_CODEC, MODEL_VOICE, MODEL_LANGUAGE, MODEL_RECOGNIZER } ModelKind;

enum { MAX_MODEL_FILES = 4 };

typedef struct {
    const char *name;
    /* The size and hash at the pinned revision. If they are absent, the hub is asked. */
    int64_t size;
    const char *sha256;
} PublishedFile;

typedef struct {
    const char *name;
    ModelKind kind;
    const char *summary, *repository, *revision, *licence;
    PublishedFile files[MAX_MODEL_FILES + 1]; /* small files first; ends with a NULL name */
} PublishedModel;

/* Ends with an entry whose name is NULL. */
extern const PublishedModel catalogue[];

/* Takes a model's name or its repository's, in any letter case. Returns NULL for any other. */
const PublishedModel *catalogue_find(const char *name);
/* Returns the name that `typed` may be a typo for, or NULL. */
const char *catalogue_suggest(const char *typed);

#endif
