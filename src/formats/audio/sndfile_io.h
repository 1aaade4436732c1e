/* libsndfile's virtual I/O, on part of a file or on bytes in memory. */
#ifndef FORMATS_AUDIO_SNDFILE_IO_H
#define FORMATS_AUDIO_SNDFILE_IO_H

#include <sndfile.h>

typedef struct {
    int descriptor;
    sf_count_t start, size, position;
    const uint8_t *bytes; /* read instead of the descriptor, unless it is NULL */
} FilePart;

/*
 * Opens for reading if `put` is NULL. Otherwise `put` gets `part` as its context, and must update
 * its size and position. Returns NULL on failure. `part` must outlive the result.
 */
SNDFILE *part_open(FilePart *part, SF_INFO *info, sf_vio_write put);

#endif
