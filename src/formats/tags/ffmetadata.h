/* The text in which ffmpeg lists a file's tags and chapters. */
#ifndef FORMATS_TAGS_FFMETADATA_H
#define FORMATS_TAGS_FFMETADATA_H

#include "src/container/tags.h"

/* Set the first; the rest start as zeros. */
typedef struct {
    Tags *tags;
    bool escaped, in_section;
    unsigned chapters;
    double time_base;
    size_t size;
    char line[MAX_TAG_BYTES + 2];
} Ffmetadata;

/* Takes the text in pieces of any size. Returns 0. */
int ffmetadata_take(void *ffmetadata, Bytes text);

#endif
