/* Tags in the chunks of WAV and AIFF files. */
#ifndef FORMATS_TAGS_CHUNKS_H
#define FORMATS_TAGS_CHUNKS_H

#include "src/base/input.h"
#include "src/container/tags.h"

/* Adds the tags of the chunk whose body comes next, if it holds any. Consumes nothing. */
void chunk_peek_tags(Input *input, const uint8_t name[4], int64_t size, int rate);
/*
 * The same for all chunks from `offset` bytes ahead on, if the input is a file. Returns whether it
 * is.
 */
bool chunks_peek_tags(Input *input, int64_t offset, bool big_endian, int rate);

/*
 * A list of the usual tags, and an ID3 chunk if that leaves any out: at most 7 times the tags'
 * size, and 128 bytes. As id3_build() otherwise.
 */
size_t chunks_build(uint8_t *bytes, const Tags *tags, double seconds);

#endif
