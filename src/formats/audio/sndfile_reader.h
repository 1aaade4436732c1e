/* Opens part of a file, or bytes in memory, with libsndfile. */
#ifndef FORMATS_AUDIO_SNDFILE_READER_H
#define FORMATS_AUDIO_SNDFILE_READER_H

#include <sndfile.h>

typedef struct {
    int descriptor;
    sf_count_t start, size, position;
    const uint8_t *bytes; /* read instead of the descriptor, unless it is NULL */
} FilePart;

/* Returns NULL on failure. `part` must outlive the result. */
SNDFILE *part_open(FilePart *part, SF_INFO *info);

#endif
