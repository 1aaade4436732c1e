/* A view of the unconsumed bytes of a file or pipe. */
#ifndef CONTAINER_LOOKAHEAD_H
#define CONTAINER_LOOKAHEAD_H

#include "dsp/bytes.h"

enum { MAX_LOOKAHEAD = 1 << 17 };

typedef struct {
    /* Gives `wanted` bytes or more, or fewer at the end. They stay valid until the next peek. */
    Bytes (*peek)(void *context, size_t wanted);
    void *context;
    int64_t position; /* bytes consumed */
    int64_t size;     /* of the whole; 0 if it is not known */
} Lookahead;

#endif
