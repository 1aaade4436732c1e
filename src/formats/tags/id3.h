/* ID3 tags, as in MP3, WAV and AIFF files. */
#ifndef FORMATS_TAGS_ID3_H
#define FORMATS_TAGS_ID3_H

#include "src/base/input.h"
#include "src/container/tags.h"

enum { ID3_HEADER = 10, ID3V1_SIZE = 128, ID3_MAX_BUILT = 4 * MAX_TAG_BYTES + 64 };

/* An ID3v2 size: four bytes of seven bits each. */
uint64_t get_syncsafe(const uint8_t *bytes);

/* Consumes `size` bytes. If they are an ID3v2 tag, adds it to the input's tags. */
void id3_take(Input *input, int64_t size);
/* Adds the fields of the ID3v1 tag at the end of a file, where no other tag gave them. */
void id3_take_version_1(Input *input);
/* Parses versions 2.2 to 2.4, and modifies `bytes` as it does so. */
void id3_parse(Tags *tags, uint8_t *bytes, size_t size);

/*
 * Writes version 2.4. `seconds` is the end of the last chapter, or 0 if it is not known. Returns
 * the size, which does not depend on `seconds`.
 */
size_t id3_build(uint8_t *bytes, const Tags *tags, double seconds);

#endif
