/* A request to a server with OpenAI's routes, whose reply is read as it arrives. */
#ifndef SPEECH_REMOTE_CALL_H
#define SPEECH_REMOTE_CALL_H

#include <jansson.h>

#include "models/base/utf8.h"
#include "src/base/child.h"
#include "src/base/input.h"
#include "src/base/key.h"
#include "src/settings/settings.h"

#define POST_HELPER "speechd-post"

enum { MAX_POST_BYTES = 256 << 10 };

typedef struct {
    char url[SETTING_TEXT_SIZE + 32];
    char key[MAX_API_KEY + 1]; /* or empty */
    int patience;              /* the seconds for which the server may be silent */
} ApiEndpoint;

/* The memory shared with speechd-post, which writes a successful reply to standard output. */
typedef struct {
    ApiEndpoint endpoint;
    char json[MAX_POST_BYTES];
    Error failure; /* set by the helper */
} SharedPost;

/*
 * `url` is a host, a base such as "http://host/v1", or the full address of `route`. `key_file` may
 * be empty. `group` names the settings group in error messages.
 */
int endpoint_init(ApiEndpoint *endpoint, const char *group, const char *url, const char *route,
                  const char *key_file, int patience, Error *error);

/* call_end() is safe on an all-zero call. */
typedef struct {
    Helper helper;
    Input *reply;
} RemoteCall;

/*
 * Takes ownership of `request`. Errors in reading the reply also go to `problem`. The request is
 * aborted if the calling thread ends.
 */
int call_begin(RemoteCall *call, const ApiEndpoint *endpoint, json_t *request, Error *problem);
/* If the request itself has failed, that cause replaces what `problem` holds. */
void call_end(RemoteCall *call, Error *problem);

typedef struct {
    char text[300]; /* UTF-8 on one line, without control characters */
} ServerMessage;

/*
 * A server's error message, fit for the log: from `body`, which may be NULL, or else from `raw`.
 * Whatever it repeats of the text and the credentials that were `sent` is hidden. That may be NULL.
 */
ServerMessage server_message(const SharedPost *sent, const json_t *body, const char *raw);

#endif
