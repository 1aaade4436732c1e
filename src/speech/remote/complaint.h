/* What another server says of its failure, made fit for a log. */
#ifndef SPEECH_REMOTE_COMPLAINT_H
#define SPEECH_REMOTE_COMPLAINT_H

#include <jansson.h>

typedef struct {
    char text[300]; /* UTF-8 on one line, without control characters */
} Complaint;

/* The message in `body`, which may be NULL, or else the start of `raw`. */
Complaint complaint_in(const json_t *body, const char *raw);

#endif
