#include "src/servers/http/server.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <regex.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/threads.h"
#include "src/base/words.h"
#include "src/servers/http/routes.h"

/*
 * The watchdog closes connections past their deadlines. libmicrohttpd's own timeout is not enough,
 * since every byte received resets it.
 */

typedef struct Watch {
    _Atomic double deadline; /* as clock_now(); any thread may move it */
    int socket;
    struct Watch *next;
} Watch;

typedef struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    bool started, stopping;
    Watch *first;
} Watchdog;

static void *watchdog_run(void *context)
{
    Watchdog *watchdog = context;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->stopping) {
        for (const Watch *watch = watchdog->first; watch; watch = watch->next)
            if (clock_now() > watch->deadline)
                shutdown(watch->socket, SHUT_RDWR);
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec++;
        pthread_cond_clockwait(&watchdog->stop, &watchdog->lock, CLOCK_MONOTONIC, &next);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

static void watchdog_stop(Watchdog *watchdog)
{
    if (!watchdog->started)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    pthread_cond_signal(&watchdog->stop);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
}

/* Returns NULL when memory runs out. The socket must stay open until the watch is removed. */
static Watch *watchdog_add(Watchdog *watchdog, int socket, double deadline)
{
    Watch *watch = malloc(sizeof *watch);
    if (!watch)
        return NULL;
    pthread_mutex_lock(&watchdog->lock);
    *watch = (Watch){deadline, socket, watchdog->first};
    watchdog->first = watch;
    pthread_mutex_unlock(&watchdog->lock);
    return watch;
}

static void watchdog_remove(Watchdog *watchdog, Watch *watch)
{
    pthread_mutex_lock(&watchdog->lock);
    Watch **link = &watchdog->first;
    while (*link != watch)
        link = &(*link)->next;
    if (watch)
        *link = watch->next;
    pthread_mutex_unlock(&watchdog->lock);
    free(watch);
}

/* Routing, access control and the life cycle of a request. */

#define OPEN_WEBUI_PREFIX "/open-webui"

enum {
    MAX_CONNECTIONS = 128,
    GRACE_SECONDS = 5, /* time past a deadline for sending the error reply */
    LEAST_API_KEY = 8,
    FIRST_STATUS = 200,
    STATUSES = 400
};

/* The first stands for every file of the site. */
static const HttpRoute routes[] = {
    {"/", serve_site, .open = true},
    {"/health", serve_health, .open = true},
    {"/status", .handler = serve_status},
    {"/metrics", .handler = serve_metrics},
    {"/v1/models", .handler = serve_models},
    {"/v1/audio/models", .handler = serve_speech_models},
    {"/v1/audio/voices", .handler = serve_voices},
    {"/v1/audio/speech", serve_speech, .most_bytes = MAX_JSON_BYTES},
    {"/v1/audio/transcriptions", serve_recognition, .most_bytes = MAX_UPLOAD_BYTES},
    {"/v1/audio/translations", serve_recognition, MAX_UPLOAD_BYTES, .translates = true},
    {"/v1/audio/encode", serve_codec, MAX_UPLOAD_BYTES, .encodes = true},
    {"/v1/audio/decode", serve_codec, .most_bytes = MAX_UPLOAD_BYTES},
    {"/v1/room", serve_room, .is_socket = true},
    {"other", NULL, .open = true},
};

struct HttpServer {
    struct MHD_Daemon *daemon;
    Acceptor acceptor;
    SharedModels *models;
    Watchdog watchdog;
    HttpAccess access;
    regex_t local_origin;
    atomic_ulong replies[COUNT_OF(routes)][STATUSES];
};

int http_resolve(HttpAccess *access, const Settings *settings, Error *error)
{
    memset(access, 0, sizeof *access);
    if (address_resolve(&access->address, settings->http.listen, AF_INET, "http.listen", error) < 0)
        return -1;
    if (*settings->http.key_file)
        return read_api_key(access->key, settings->http.key_file, "http.key_file", LEAST_API_KEY,
                            error);
    return address_is_loopback(&access->address)
               ? 0
               : FAIL(error, "http.listen is beyond loopback, so it needs an API key; set "
                             "http.key_file to a file from speechctl keygen");
}

/* A page cannot set a WebSocket's headers, so it offers "key." and the key in hex as a protocol. */
static Text key_as_protocol(const Exchange *exchange, char room[MAX_API_KEY])
{
    const char *protocols = request_header(exchange, "Sec-WebSocket-Protocol"),
               *hex = protocols && exchange->route->is_socket ? strstr(protocols, "key.") : NULL;
    size_t size = 0;
    if (hex)
        sodium_hex2bin((uint8_t *)room, MAX_API_KEY, hex + 4, strcspn(hex + 4, ", "), NULL, &size,
                       NULL);
    return (Text){room, size};
}

static bool has_key(const Exchange *exchange)
{
    const char *key = exchange->server->access.key,
               *given = request_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    char decoded[MAX_API_KEY];
    const Text token = given && strncasecmp(given, "Bearer ", 7) == 0
                           ? text_trimmed(text_of(given + 7))
                           : key_as_protocol(exchange, decoded);
    return !*key || (token.size == strlen(key) && sodium_memcmp(token.start, key, token.size) == 0);
}

/* Guards against cross-site requests: without a key, any web page could use the daemon. */
static bool is_from_another_site(const Exchange *exchange)
{
    const char *origin = request_header(exchange, MHD_HTTP_HEADER_ORIGIN);
    return !*exchange->server->access.key && origin &&
           regexec(&exchange->server->local_origin, origin, 0, NULL, 0) != 0;
}

static bool is_preflight(const Exchange *exchange, const char *method)
{
    return strcmp(method, "OPTIONS") == 0 && request_header(exchange, MHD_HTTP_HEADER_ORIGIN) &&
           request_header(exchange, "Access-Control-Request-Method");
}

static enum MHD_Result serve_preflight(Exchange *exchange)
{
    const char *headers = request_header(exchange, "Access-Control-Request-Headers");
    struct MHD_Response *response = MHD_create_response_from_buffer(0, "", MHD_RESPMEM_PERSISTENT);
    if (response) {
        MHD_add_response_header(response, "Access-Control-Allow-Methods", "GET, HEAD, POST");
        MHD_add_response_header(response, "Access-Control-Allow-Headers",
                                headers && *headers ? headers : "Authorization, Content-Type");
        MHD_add_response_header(response, "Access-Control-Allow-Private-Network", "true");
        MHD_add_response_header(response, "Access-Control-Max-Age", "600");
    }
    return reply_with(exchange, MHD_HTTP_NO_CONTENT, NULL, response);
}

static void refuse_size(Exchange *exchange)
{
    exchange->error = (Error){0};
    error_describe(&exchange->error, "the body is larger than the limit of %lld bytes",
                   (long long)exchange->route->most_bytes);
}

/* For `return REJECT(...)`: describes the failure, and gives the status. */
#define REJECT(status, error, ...) (error_describe(error, __VA_ARGS__), status)

/* Checks the request line and headers. Returns the HTTP status to refuse them with, or 0. */
static unsigned check_head(Exchange *exchange, const char *path, const char *method)
{
    const HttpRoute *route = exchange->route;
    const char *length = request_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH),
               *allowed = route->most_bytes ? "POST" : "GET";
    Error *error = &exchange->error;
    const bool preflight = is_preflight(exchange, method);
    if (is_from_another_site(exchange) && (preflight || !route->open))
        return REJECT(MHD_HTTP_FORBIDDEN, error,
                      "a page from another site needs a server with an API key");
    /* A preflight never has the key. Refusing it would hide the real request's error. */
    if (preflight)
        return 0;
    if (!route->handler)
        return REJECT(MHD_HTTP_NOT_FOUND, error, "there is no route %.100s", path);
    if (strcmp(method, allowed) != 0 && (route->most_bytes || strcmp(method, "HEAD") != 0))
        return REJECT(MHD_HTTP_METHOD_NOT_ALLOWED, error, "%s takes %s, not %.16s", route->path,
                      allowed, method);
    if (!route->open && !has_key(exchange))
        return REJECT(MHD_HTTP_UNAUTHORIZED, error,
                      "the API key is missing or wrong; send Authorization: Bearer KEY");
    if (length && strtoull(length, NULL, 10) > (uint64_t)route->most_bytes) {
        refuse_size(exchange);
        return TOO_LARGE;
    }
    return 0;
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void note_connection(void *context, struct MHD_Connection *connection, void **watch,
                            enum MHD_ConnectionNotificationCode event)
{
    HttpServer *server = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *watch = watchdog_add(&server->watchdog, socket_of(connection),
                              clock_now() + IDLE_SECONDS + GRACE_SECONDS);
    else
        watchdog_remove(&server->watchdog, *watch);
}

static void cut_after(struct MHD_Connection *connection, double deadline)
{
    Watch *watch =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (watch)
        watch->deadline = deadline + GRACE_SECONDS;
}

static void expect_body_by(Exchange *exchange, double time)
{
    exchange->arrival_deadline = fmin(fmin(time, clock_now() + IDLE_SECONDS), exchange->deadline);
    cut_after(exchange->connection, exchange->arrival_deadline);
}

static enum MHD_Result begin_exchange(HttpServer *server, struct MHD_Connection *connection,
                                      const char *path, const char *method, void **result)
{
    Exchange *exchange = *result = malloc(sizeof *exchange);
    if (!exchange)
        return MHD_NO;
    const bool for_open_webui =
        strncmp(path, OPEN_WEBUI_PREFIX "/v1/", strlen(OPEN_WEBUI_PREFIX "/v1/")) == 0;
    path += for_open_webui ? strlen(OPEN_WEBUI_PREFIX) : 0;
    const HttpRoute *route = routes;
    while (route->handler && (route == routes ? !site_has(path) : strcmp(route->path, path) != 0))
        route++;
    *exchange = (Exchange){.connection = connection,
                           .client = socket_of(connection),
                           .models = server->models,
                           .server = server,
                           .route = route,
                           .path = path,
                           .for_open_webui = for_open_webui,
                           .deadline = clock_now() + server->models->settings.http.deadline_s,
                           .body.descriptor = -1};
    if (!is_from_another_site(exchange))
        exchange->origin = request_header(exchange, MHD_HTTP_HEADER_ORIGIN);
    expect_body_by(exchange, INFINITY);
    const unsigned status = check_head(exchange, path, method);
    exchange->refused_early = status || (route->most_bytes && begin_body(exchange) < 0);
    return exchange->refused_early ? reply_failure(exchange, status) : MHD_YES;
}

/*
 * Writes an error straight to the socket and closes it. libmicrohttpd cannot reply in the middle of
 * a body, and a chunked body may never end.
 */
static enum MHD_Result cut_off(Exchange *exchange, unsigned status)
{
    exchange->status = status;
    char *body = describe_failure(exchange, status);
    if (body)
        dprintf(exchange->client,
                "HTTP/1.1 %u %s\r\n%sConnection: close\r\nContent-Type: "
                "application/json\r\nContent-Length: %zu\r\n\r\n%s",
                status, MHD_get_reason_phrase_for(status),
                exchange->origin ? "Access-Control-Allow-Origin: *\r\n" : "", strlen(body), body);
    free(body);
    linger(exchange->client);
    return MHD_NO;
}

static enum MHD_Result take_body(Exchange *exchange, const char *bytes, size_t size)
{
    exchange->received += (int64_t)size;
    if (exchange->received > exchange->route->most_bytes) {
        refuse_size(exchange);
        return cut_off(exchange, TOO_LARGE);
    }
    if (clock_now() > exchange->arrival_deadline) {
        error_describe(&exchange->error, "the body came too slowly");
        return cut_off(exchange, MHD_HTTP_REQUEST_TIMEOUT);
    }
    expect_body_by(exchange, exchange->arrival_deadline + (double)size / LEAST_BYTES_PER_SECOND);
    add_to_body(exchange, bytes, size);
    return MHD_YES;
}

static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **context)
{
    (void)version;
    Exchange *exchange = *context;
    if (!exchange)
        return begin_exchange(server, connection, path, method, context);
    if (*size > 0) {
        const enum MHD_Result result = take_body(exchange, bytes, *size);
        *size = 0;
        return result;
    }
    cut_after(connection, exchange->route->is_socket ? INFINITY : exchange->deadline);
    if (is_preflight(exchange, method))
        return serve_preflight(exchange);
    end_body(exchange);
    return error_is_set(&exchange->error) ? reply_failure(exchange, 0)
                                          : exchange->route->handler(exchange);
}

static void end_exchange(void *context, struct MHD_Connection *connection, void **own,
                         enum MHD_RequestTerminationCode how)
{
    cut_after(connection, clock_now() + IDLE_SECONDS);
    HttpServer *server = context;
    Exchange *exchange = *own;
    if (!exchange)
        return;
    exchange_release(exchange);
    if (exchange->status)
        server->replies[exchange->route - routes][exchange->status - FIRST_STATUS]++;
    if (exchange->refused_early && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        linger(exchange->client);
    free(exchange);
    *own = NULL;
}

void print_request_counts(const HttpServer *server, FILE *out)
{
    fputs("# HELP speechd_http_requests_total Replies sent.\n# TYPE speechd_http_requests_total "
          "counter\n",
          out);
    for (size_t route = 0; route < COUNT_OF(routes); route++)
        for (int status = 0; status < STATUSES; status++)
            if (server->replies[route][status])
                fprintf(out, "speechd_http_requests_total{route=\"%s\",status=\"%d\"} %lu\n",
                        routes[route].path, FIRST_STATUS + status, server->replies[route][status]);
}

/*
 * We accept connections ourselves, since libmicrohttpd's loop spins when descriptors run out.
 * MHD_add_connection() closes the socket if it fails.
 */
static void take_connection(void *daemon, int connection, const Address *from)
{
    MHD_add_connection(daemon, connection, &from->any, from->size);
}

HttpServer *http_start(SharedModels *models, const HttpAccess *access, int listener, Error *error)
{
    HttpServer *server = calloc(1, sizeof *server);
    if (!server ||
        regcomp(&server->local_origin, "^https?://(localhost|127(\\.[0-9]+){3}|\\[::1])(:[0-9]+)?$",
                REG_EXTENDED | REG_NOSUB) != 0) {
        error_describe(error, "out of memory");
        free(server);
        return NULL;
    }
    server->models = models;
    server->access = *access;
    Watchdog *watchdog = &server->watchdog;
    *watchdog = (Watchdog){.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};
    watchdog->started = thread_start(&watchdog->thread, watchdog_run, watchdog, error) == 0;
    if (watchdog->started)
        server->daemon =
            MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                                 MHD_USE_ITC | MHD_ALLOW_UPGRADE | MHD_USE_NO_LISTEN_SOCKET,
                             0, NULL, NULL, handle, server, MHD_OPTION_NOTIFY_COMPLETED,
                             end_exchange, server, MHD_OPTION_NOTIFY_CONNECTION, note_connection,
                             server, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                             MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    server->acceptor =
        (Acceptor){.listener = listener, .take = take_connection, .context = server->daemon};
    if (server->daemon && acceptor_start(&server->acceptor, error) == 0)
        return server;
    error_describe(error, "cannot start the HTTP server");
    http_stop(server);
    return NULL;
}

void http_stop(HttpServer *server)
{
    if (!server)
        return;
    acceptor_stop(&server->acceptor);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    watchdog_stop(&server->watchdog);
    regfree(&server->local_origin);
    free(server);
}
