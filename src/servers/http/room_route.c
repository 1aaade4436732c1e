/*
 * /v1/room: a WebSocket into the daemon's room. Its thread calls the room over UDP like any other
 * caller, so it shares nothing with the audio loop. docs/link.md has the messages.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sha1.h>
#include <sodium.h>
#include <stdlib.h>
#include <wslay/wslay.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/live/link/udp.h"
#include "src/live/room/guest.h"
#include "src/servers/http/routes.h"

#define PROTOCOL "speechd-room"
#define PING_SECONDS 5.0
#define SILENT_SECONDS 15.0

/* A client that reads too slowly loses speech, rather than hear it late. */
enum { MOST_QUEUED = 32, SOCKET_BUFFER = 8192 };

typedef struct {
    int socket;
    wslay_event_context_ptr messages;
    Bytes early; /* that came with the request */
    LinkCounts counts;
    Link link;
    Guest guest;
    Error told; /* the latest problem that the client knows of */
    bool members_changed;
    double last_heard, last_ping;
} Visit;

static ssize_t transfer_result(Visit *visit, ssize_t size)
{
    if (size > 0)
        return size;
    wslay_event_set_error(visit->messages, size < 0 && (errno == EAGAIN || errno == EINTR)
                                               ? WSLAY_ERR_WOULDBLOCK
                                               : WSLAY_ERR_CALLBACK_FAILURE);
    return -1;
}

static ssize_t read_socket(wslay_event_context_ptr messages, uint8_t *bytes, size_t size, int flags,
                           void *context)
{
    (void)messages, (void)flags;
    Visit *visit = context;
    if (visit->early.size == 0)
        return transfer_result(visit, recv(visit->socket, bytes, size, MSG_DONTWAIT));
    size = size < visit->early.size ? size : visit->early.size;
    memcpy(bytes, visit->early.bytes, size);
    visit->early = (Bytes){visit->early.bytes + size, visit->early.size - size};
    return (ssize_t)size;
}

static ssize_t write_socket(wslay_event_context_ptr messages, const uint8_t *bytes, size_t size,
                            int flags, void *context)
{
    (void)messages;
    Visit *visit = context;
    const int more = flags & WSLAY_MSG_MORE ? MSG_MORE : 0;
    return transfer_result(visit,
                           send(visit->socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL | more));
}

static void take_message(wslay_event_context_ptr messages,
                         const struct wslay_event_on_msg_recv_arg *message, void *context)
{
    (void)messages;
    Visit *visit = context;
    const Bytes body = {message->msg, message->msg_length};
    CallPacket call;
    visit->last_heard = clock_now();
    if (message->opcode == WSLAY_BINARY_FRAME && call_get(&call, body) && call.frame_count > 0)
        link_send_call(&visit->link, &call, visit->last_heard);
    if (message->opcode == WSLAY_TEXT_FRAME && body.size == 4 && !memcmp(body.bytes, "ring", 4))
        guest_ring(&visit->guest, visit->last_heard);
}

static bool queue(Visit *visit, uint8_t opcode, const void *bytes, size_t size)
{
    return wslay_event_get_queued_msg_count(visit->messages) < MOST_QUEUED &&
           wslay_event_queue_msg(visit->messages, &(struct wslay_event_msg){opcode, bytes, size}) ==
               0;
}

static bool tell(Visit *visit, const char *key, json_t *value)
{
    json_t *news = json_pack("{s:o}", key, value);
    char *text = json_dumps(news, 0);
    const bool queued = text && queue(visit, WSLAY_TEXT_FRAME, text, strlen(text));
    json_decref(news);
    free(text);
    return queued;
}

static void hear(void *context, int member, const CallPacket *call, double now)
{
    (void)member, (void)now;
    uint8_t packet[CALL_MAX_SIZE];
    queue(context, WSLAY_BINARY_FRAME, packet, call_put(packet, call));
}

static void notice(void *context, CallEvent event, const char *name)
{
    if (event == EVENT_RING)
        tell(context, "ring", json_text(name));
    else
        ((Visit *)context)->members_changed = true;
}

static void send_news(Visit *visit, double now)
{
    const Error *problem = &visit->link.problem.latest;
    if (visit->members_changed && *visit->guest.known_as.text)
        visit->members_changed = !tell(visit, "members", roster_describe(&visit->guest.roster));
    if (error_is_set(problem) && strcmp(problem->message, visit->told.message) != 0)
        tell(visit, "problem", json_text(problem->message));
    visit->told = *problem;
    if (now - visit->last_ping >= PING_SECONDS && queue(visit, WSLAY_PING, NULL, 0))
        visit->last_ping = now;
}

static void converse(Visit *visit, const Exchange *exchange)
{
    const char *given = request_field(exchange, "name");
    const PersonName name = person_name(text_of(given ? given : "Browser"));
    wslay_event_config_set_max_recv_msg_length(visit->messages, SPEECHCODEC_MAX_CALL_PACKET);
    visit->last_heard = clock_now();
    while (!exchange->models->closing && clock_now() - visit->last_heard < SILENT_SECONDS &&
           wslay_event_want_read(visit->messages) && wslay_event_recv(visit->messages) == 0) {
        guest_poll(&visit->guest, name, clock_now());
        send_news(visit, clock_now());
        if (wslay_event_send(visit->messages) < 0)
            break;
        struct pollfd watched[] = {{visit->socket, POLLIN, 0},
                                   {visit->link.transport->descriptor, POLLIN, 0}};
        poll(watched, 2, STOP_CHECK_MS);
    }
    guest_leave(&visit->guest, clock_now());
}

static int call_room(Visit *visit, const SharedModels *models, Error *error)
{
    LinkRoute route;
    if (route_resolve(&route, &models->settings.link, error) < 0 ||
        link_init(&visit->link, route.keyed ? route.key : NULL, models->codec, &models->settings,
                  &visit->counts, error) < 0)
        return -1;
    route_call_itself(&route);
    visit->link.quiet = visit->members_changed = true;
    visit->link.handler = (LinkHandler){NULL, guest_take_brief, &visit->guest};
    visit->guest = (Guest){.link = &visit->link, .roster.audience = {hear, notice, visit}};
    return (visit->link.transport = udp_open(&route, NULL, error)) ? 0 : -1;
}

/* Runs on the connection's own thread. */
static void visit_room(void *context, struct MHD_Connection *connection, void *request,
                       const char *early, size_t early_size, int socket,
                       struct MHD_UpgradeResponseHandle *handle)
{
    (void)connection, (void)request;
    static const struct wslay_event_callbacks callbacks = {read_socket, write_socket,
                                                           .on_msg_recv_callback = take_message};
    Exchange *exchange = context;
    Visit visit = {.socket = socket, .early = {(const uint8_t *)early, early_size}};
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    if (call_room(&visit, exchange->models, &exchange->error) < 0) {
        log_warning("%s", exchange->error.message);
    } else if (wslay_event_context_server_init(&visit.messages, &callbacks, &visit) == 0) {
        converse(&visit, exchange);
        wslay_event_context_free(visit.messages);
    }
    if (visit.link.transport)
        visit.link.transport->destroy(visit.link.transport);
    link_release(&visit.link);
    MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
}

/* RFC 6455, 4.2.2. */
static void accept_socket(struct MHD_Response *response, const char *nonce)
{
    static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    uint8_t digest[SHA1_DIGEST_LENGTH];
    char proof[sodium_base64_ENCODED_LEN(sizeof digest, sodium_base64_VARIANT_ORIGINAL)];
    SHA1_CTX hash;
    SHA1Init(&hash);
    SHA1Update(&hash, (const uint8_t *)nonce, strlen(nonce));
    SHA1Update(&hash, (const uint8_t *)suffix, strlen(suffix));
    SHA1Final(digest, &hash);
    sodium_bin2base64(proof, sizeof proof, digest, sizeof digest, sodium_base64_VARIANT_ORIGINAL);
    MHD_add_response_header(response, MHD_HTTP_HEADER_UPGRADE, "websocket");
    MHD_add_response_header(response, "Sec-WebSocket-Accept", proof);
}

/* Browsers let any page open a WebSocket to any server, so CORS does not guard this route. */
static bool is_own_page(const Exchange *exchange)
{
    const char *origin = request_header(exchange, MHD_HTTP_HEADER_ORIGIN),
               *forwarded = request_header(exchange, "X-Forwarded-Host"),
               *host = forwarded ? forwarded : request_header(exchange, MHD_HTTP_HEADER_HOST),
               *after_scheme = origin ? strstr(origin, "://") : NULL;
    return !origin || (after_scheme && host && strcasecmp(after_scheme + 3, host) == 0);
}

static enum MHD_Result refuse(Exchange *exchange, unsigned status, const char *cause)
{
    error_describe(&exchange->error, "%s", cause);
    return reply_failure(exchange, status);
}

enum MHD_Result serve_room(Exchange *exchange)
{
    const char *nonce = request_header(exchange, "Sec-WebSocket-Key"),
               *protocols = request_header(exchange, "Sec-WebSocket-Protocol");
    if (!exchange->models->settings.link.room)
        return refuse(exchange, MHD_HTTP_NOT_FOUND, "this daemon hosts no room; see link.room");
    if (!*exchange->models->settings.http.key_file)
        return refuse(exchange, MHD_HTTP_FORBIDDEN,
                      "joining the room needs http.key_file to be set");
    if (!is_own_page(exchange))
        return refuse(exchange, MHD_HTTP_FORBIDDEN,
                      "a page from another site may not join the room");
    if (!nonce)
        return refuse(exchange, MHD_HTTP_BAD_REQUEST, "/v1/room takes only a WebSocket");
    struct MHD_Response *response = MHD_create_response_for_upgrade(visit_room, exchange);
    if (!response)
        return MHD_NO;
    accept_socket(response, nonce);
    if (protocols && strstr(protocols, PROTOCOL))
        MHD_add_response_header(response, "Sec-WebSocket-Protocol", PROTOCOL);
    const enum MHD_Result result =
        MHD_queue_response(exchange->connection, MHD_HTTP_SWITCHING_PROTOCOLS, response);
    MHD_destroy_response(response);
    return result;
}
