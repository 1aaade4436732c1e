/* Carries tags from a source to a result: their names in each format, and the user's edits. */
#ifndef FORMATS_TAGS_COMPOSE_H
#define FORMATS_TAGS_COMPOSE_H

#include "src/base/input.h"
#include "src/container/tags.h"
#include "src/formats/tags/chapters.h"

typedef enum { NAME_VORBIS, NAME_ID3, NAME_OLD_ID3, NAME_RIFF, NAME_FFMPEG, NAMINGS } Naming;

/* Returns NULL if there is no such name. Letter case is ignored. */
const char *translate_tag(Text name, Naming from, Naming to);
/* Skips an empty value, and a key that is set already: a file may hold its tags in two formats. */
void add_tag_once(Tags *tags, Text key, Text value);
/* Whether a tag describes the source's encoding, and so is wrong after re-encoding. */
bool is_about_encoding(const char *tag);

typedef struct {
    Span span;           /* the part of the source that the result holds */
    bool recoded;        /* the source is audio, so tags about its encoding are dropped */
    const Tags *changes; /* replace all tags of their keys; an empty value only removes. Or NULL */
} TagEdit;

/* Takes the tags that `input` has gathered, and warns of any that are lost. */
void tags_compose(Tags *result, Input *input, TagEdit edit);

#endif
