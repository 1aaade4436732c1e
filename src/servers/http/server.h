/* The HTTP server. Each connection has a thread. */
#ifndef SERVERS_HTTP_SERVER_H
#define SERVERS_HTTP_SERVER_H

#include "src/base/key.h"
#include "src/base/socket.h"
#include "src/speech/shared_models.h"

/* What the http settings come to. */
typedef struct {
    Address address;
    char key[MAX_API_KEY + 1]; /* or empty */
} HttpAccess;

/* Refuses an address beyond loopback without a key. */
int http_resolve(HttpAccess *access, const Settings *settings, Error *error);

typedef struct HttpServer HttpServer;

/* `listener` stays the caller's. Returns NULL on failure. */
HttpServer *http_start(SharedModels *models, const HttpAccess *access, int listener, Error *error);
/* The pipeline is closing by then. */
void http_stop(HttpServer *server);

#endif
