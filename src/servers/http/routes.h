/* What each HTTP route does, once its request is whole. docs/servers.md describes them. */
#ifndef SERVERS_HTTP_ROUTES_H
#define SERVERS_HTTP_ROUTES_H

#include "src/servers/http/exchange.h"

typedef struct HttpRoute {
    const char *path;
    RouteHandler handler;
    int64_t most_bytes; /* 0 for a route to GET */
    bool open;          /* needs no API key */
    bool translates;    /* for serve_recognition() */
    bool encodes;       /* for serve_codec(): the default format is spch, not wav */
    bool is_socket;     /* a WebSocket, which has no deadline */
} HttpRoute;

bool site_has(const char *path);
enum MHD_Result serve_site(Exchange *exchange);

enum MHD_Result serve_speech(Exchange *exchange);

enum MHD_Result serve_recognition(Exchange *exchange);
enum MHD_Result serve_codec(Exchange *exchange);

enum MHD_Result serve_room(Exchange *exchange);

enum MHD_Result serve_health(Exchange *exchange);
enum MHD_Result serve_status(Exchange *exchange);
enum MHD_Result serve_models(Exchange *exchange);
enum MHD_Result serve_speech_models(Exchange *exchange);
enum MHD_Result serve_voices(Exchange *exchange);
enum MHD_Result serve_metrics(Exchange *exchange);

/* In Prometheus's form. */
void print_request_counts(const struct HttpServer *server, FILE *out);

#endif
