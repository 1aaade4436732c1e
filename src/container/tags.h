/* A recording's tags, as Vorbis comments. Chapters are tags too. */
#ifndef CONTAINER_TAGS_H
#define CONTAINER_TAGS_H

#include "dsp/bytes.h"
#include "models/base/utf8.h"

enum {
    MAX_TAG_BYTES = 64000, /* of all tags, each with its 4-byte size, so that they fit one page */
    MAX_PACKED_TAGS = MAX_TAG_BYTES + 8,
};

#define PICTURE_KEY "METADATA_BLOCK_PICTURE"

/* Starts as zeros. */
typedef struct Tags {
    size_t count, size;
    bool overflowed, damaged, lost_picture; /* why something was left out */
    char text[MAX_TAG_BYTES];               /* "KEY=value", each ended by a zero */
    struct Cover *cover; /* where a picture goes, or NULL. tags_clear() leaves it */
} Tags;

void tags_clear(Tags *tags);
bool tags_key_is_valid(Text key);
/*
 * Stores the key in capitals. A value that is not UTF-8 is read as Windows-1252, and control
 * characters other than tabs and line breaks become spaces. Returns false if the tag is left out.
 */
bool tags_add(Tags *tags, Text key, Text value);
/* The same for "KEY=value". */
bool tags_add_pair(Tags *tags, Text pair);

/* Returns the tag after `previous`, or the first for NULL, or NULL after the last. */
const char *tags_next(const Tags *tags, const char *previous);
/* Returns the first value of a key, or NULL. */
const char *tags_find(const Tags *tags, Text key);

static inline Text tag_key(const char *tag)
{
    return (Text){tag, strcspn(tag, "=")};
}

static inline const char *tag_value(const char *tag)
{
    return tag + tag_key(tag).size + 1;
}

/* A comment header without its magic and framing bit. The vendor is written empty. */
size_t tags_pack(uint8_t bytes[MAX_PACKED_TAGS], const Tags *tags);
/* Returns the value of the first picture, which is no tag, or an empty text. */
Text tags_unpack(Tags *tags, Bytes bytes);

#endif
