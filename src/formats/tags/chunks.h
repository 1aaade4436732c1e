/* Tags in the chunks of WAV and AIFF files. */
#ifndef FORMATS_TAGS_CHUNKS_H
#define FORMATS_TAGS_CHUNKS_H

#include "src/base/input.h"
#include "src/container/tags.h"

/* Adds the tags of the chunk whose body comes next, if it holds any. Consumes nothing. */
void chunk_peek_tags(Input *input, const uint8_t name[4], int64_t size, int rate);
/* The same for every chunk after the next `offset` bytes. Returns false for a pipe. */
bool chunks_peek_tags(Input *input, int64_t offset, bool big_endian, int rate);

/*
 * Writes a LIST INFO chunk, and an ID3 chunk too if INFO cannot hold every tag. Returns the size,
 * which is at most 7 * tags->size + 128. `seconds` is as for id3_build().
 */
size_t chunks_build(uint8_t *bytes, const Tags *tags, double seconds);

#endif
