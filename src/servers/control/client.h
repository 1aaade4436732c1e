/* speechctl's side of the control socket. */
#ifndef SERVERS_CONTROL_CLIENT_H
#define SERVERS_CONTROL_CLIENT_H

#include <jansson.h>

#include "models/base/error.h"

/*
 * An empty `path` tries the usual places. A `slow` request has no time limit. What follows the
 * reply goes to `rest`, unless that is NULL. Returns the reply, or NULL if there is none or it is
 * an error.
 */
json_t *control_request(const char *path, const json_t *request, bool slow, FILE *rest,
                        Error *error);

#endif
