/* Makes a result's tags from the source's and the user's. */
#ifndef FORMATS_TAGS_COMPOSE_H
#define FORMATS_TAGS_COMPOSE_H

#include "src/base/input.h"
#include "src/formats/tags/chapters.h"

typedef struct {
    Span span;           /* the part of the source that the result holds */
    bool recoded;        /* the source is audio, so tags about its encoding are dropped */
    const Tags *changes; /* replace all tags of their keys; an empty value only removes. Or NULL */
} TagEdit;

/* Takes the tags that `input` has gathered, and warns of any that are lost. */
void tags_compose(Tags *result, Input *input, TagEdit edit);

#endif
