/* Wyoming's events: a line of JSON, then perhaps more JSON, then perhaps bytes. */
#ifndef SERVERS_WYOMING_EVENT_H
#define SERVERS_WYOMING_EVENT_H

#include <jansson.h>

#include "src/base/output.h"

/* The JSON limit fits a whole stream's text, even with every non-ASCII character escaped. */
enum { MAX_EVENT_JSON = 256 << 10, MAX_EVENT_PAYLOAD = 16 << 20 };

typedef struct {
    char type[64];
    json_t *data; /* an object, which the caller releases */
    int64_t payload_size;
} Event;

/* Leaves the input at the payload. Returns 1, or 0 at the end of the input, or -1. */
int event_read(Event *event, Input *input);
/* Takes ownership of `data`, which may be NULL. */
int event_write(Output *output, const char *type, json_t *data, Bytes payload);

#endif
