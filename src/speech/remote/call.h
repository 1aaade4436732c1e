/* A request to a server with OpenAI's routes, whose reply is read as it arrives. */
#ifndef SPEECH_REMOTE_CALL_H
#define SPEECH_REMOTE_CALL_H

#include <jansson.h>

#include "src/base/child.h"
#include "src/base/input.h"
#include "src/speech/remote/post.h"

/*
 * `url` is a host, a base such as "http://host/v1", or the whole address of `route`. `key_file`
 * may be empty. `group` is that of their settings.
 */
int endpoint_init(ApiEndpoint *endpoint, const char *group, const char *url, const char *route,
                  const char *key_file, Error *error);

/* Can be ended while still all zeros. */
typedef struct {
    Helper helper;
    Input *reply;
} RemoteCall;

/*
 * Takes over `request`. Failures to read the reply go to `problem` too. The call is cut off if
 * this thread ends.
 */
int call_begin(RemoteCall *call, const ApiEndpoint *endpoint, json_t *request, Error *problem);
/* If the request itself has failed, that cause replaces what `problem` holds. */
void call_end(RemoteCall *call, Error *problem);

#endif
