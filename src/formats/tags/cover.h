/* A recording's picture, which travels with its tags. */
#ifndef FORMATS_TAGS_COVER_H
#define FORMATS_TAGS_COVER_H

#include "src/container/tags.h"

enum { FRONT_COVER = 3, MAX_MEDIA_TYPE = 63, MAX_DESCRIPTION = 1023 };

/* Starts as zeros, which is no picture. The owner of the tags that point to it clears it last. */
typedef struct Cover {
    uint32_t type; /* ID3's and FLAC's number for what it shows */
    char media_type[MAX_MEDIA_TYPE + 1], description[MAX_DESCRIPTION + 1];
    uint8_t *data;
    size_t size;
    bool is_final; /* the result has begun, so no other picture can take its place */
} Cover;

void cover_clear(Cover *cover);
/* Returns NULL if there is none. */
const Cover *cover_of(const Tags *tags);

/*
 * Copies a picture into the tags' cover. One is kept: the first front cover, or else the first
 * picture. Any other sets `lost_picture`.
 */
void cover_offer(Tags *tags, uint32_t type, Text media_type, Text description, Bytes data);

/* A picture block of FLAC (RFC 9639), as .spch holds it, and in base64 a Vorbis comment. */

void cover_offer_block(Tags *tags, Bytes block);
void cover_offer_comment(Tags *tags, Text base64);
/* The caller frees the results, which are NULL when memory runs out. */
uint8_t *cover_make_block(const Cover *cover, size_t *size);
char *cover_make_comment(const Cover *cover);

#endif
