/* The names of the common tags in each format, and rules for carrying them over. */
#ifndef FORMATS_TAGS_NAMES_H
#define FORMATS_TAGS_NAMES_H

#include "src/container/tags.h"

typedef enum { NAME_VORBIS, NAME_ID3, NAME_OLD_ID3, NAME_RIFF, NAME_FFMPEG, NAMINGS } Naming;

/* Returns NULL if there is no such name. Letter case is ignored. */
const char *translate_tag(Text name, Naming from, Naming to);
/* Skips an empty value, and a key that is set already: a file may hold its tags in two formats. */
void add_tag_once(Tags *tags, Text key, Text value);
/* Whether a tag describes the source's encoding, and so is wrong after re-encoding. */
bool is_about_encoding(const char *tag);

#endif
