/* What each HTTP route does, once its request is whole. docs/servers.md describes them. */
#ifndef SERVERS_HTTP_ROUTES_H
#define SERVERS_HTTP_ROUTES_H

#include "src/servers/http/exchange.h"

enum MHD_Result serve_speech(Exchange *exchange);

enum MHD_Result serve_transcription(Exchange *exchange);
enum MHD_Result serve_translation(Exchange *exchange);
enum MHD_Result serve_encoding(Exchange *exchange);
enum MHD_Result serve_decoding(Exchange *exchange);

enum MHD_Result serve_health(Exchange *exchange);
enum MHD_Result serve_status(Exchange *exchange);
enum MHD_Result serve_models(Exchange *exchange);
enum MHD_Result serve_speech_models(Exchange *exchange);
enum MHD_Result serve_voices(Exchange *exchange);
enum MHD_Result serve_metrics(Exchange *exchange);

/* In Prometheus's form. */
void print_request_counts(const struct HttpServer *server, FILE *out);

#endif
