/* The SSML that Speech Dispatcher sends, reduced to its text and its index marks. */
#ifndef SERVERS_DISPATCHER_SSML_H
#define SERVERS_DISPATCHER_SSML_H

#include "models/base/utf8.h"

typedef struct {
    size_t offset; /* in the text */
    Text name;
} Mark;

typedef struct {
    char *text;
    Mark *marks; /* the last has no name, and an offset of SIZE_MAX */
} MarkedText;

/* The names point into `ssml`. Returns false when memory runs out. Release both with free(). */
bool ssml_parse(MarkedText *result, const char *ssml);

#endif
