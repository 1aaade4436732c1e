/* The HTTP server. Each connection has a thread. */
#ifndef SERVERS_HTTP_SERVER_H
#define SERVERS_HTTP_SERVER_H

#include "src/base/key.h"
#include "src/base/socket.h"
#include "src/speech/shared_models.h"

/* The resolved http settings. */
typedef struct {
    Address address;
    char key[MAX_API_KEY + 1]; /* or empty */
} HttpAccess;

/* Refuses an address beyond loopback without a key. */
int http_resolve(HttpAccess *access, const Settings *settings, Error *error);

typedef struct HttpServer HttpServer;

/* `listener` stays the caller's. Returns NULL on failure. */
HttpServer *http_start(SharedModels *models, const HttpAccess *access, int listener, Error *error);
/* Call it only after the shared models have been marked as closing. */
void http_stop(HttpServer *server);

#endif
