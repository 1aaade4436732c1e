#include "src/servers/control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/json.h"
#include "src/base/log.h"

#define CLIENT_SECONDS 5.0
#define WARNING_SECONDS 60.0

typedef struct {
    int descriptor; /* -1 if the slot is free */
    double since;
    size_t size;
    char request[MAX_REQUEST];
} ControlClient;

struct ControlServer {
    int listener;
    struct sockaddr_un address;
    dev_t device;
    ino_t inode;
    double warned;
    bool accept_failed; /* out of descriptors; polling the listener would then spin */
    ControlClient clients[MAX_CLIENTS];
};

/* Removes a stale socket file, which a killed daemon leaves behind. */
static int clear_path(const struct sockaddr_un *address, Error *error)
{
    struct stat status;
    if (lstat(address->sun_path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return FAIL(error, "control.socket: %s exists and is not a socket", address->sun_path);
    const int other = socket_connect(address, 1);
    if (other < 0 && errno == ECONNREFUSED && unlink(address->sun_path) == 0)
        return 0;
    if (other >= 0)
        close(other);
    return FAIL(error, "control.socket: %s is in use; is another speechd running?",
                address->sun_path);
}

static int listen_at(ControlServer *server, const char *path, Error *error)
{
    if (socket_address(&server->address, path, error) < 0 ||
        clear_path(&server->address, error) < 0)
        return -1;
    server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* bind() gives the file the socket's mode. umask() would affect other threads. */
    const bool bound = server->listener >= 0 && fchmod(server->listener, 0600) == 0 &&
                       bind(server->listener, (const struct sockaddr *)&server->address,
                            sizeof server->address) == 0;
    struct stat status;
    if (!bound || listen(server->listener, 4 * MAX_CLIENTS) < 0 || lstat(path, &status) < 0)
        return FAIL(error, "control.socket: cannot listen at %s: %s", path, strerror(errno));
    server->device = status.st_dev;
    server->inode = status.st_ino;
    return 0;
}

static bool is_at(const ControlServer *server, const char *path)
{
    struct stat status;
    return server->inode && lstat(path, &status) == 0 && status.st_dev == server->device &&
           status.st_ino == server->inode;
}

static Path usual_place(Error *error)
{
    for (int rank = 0; rank < USUAL_FOLDERS; rank++) {
        const Path folder = usual_socket_folder(rank);
        mkdir(folder.text, 0700);
        if (is_trusted_folder(folder.text) && access(folder.text, W_OK) == 0)
            return socket_in(folder.text);
    }
    error_describe(error, "there is no private folder for the control socket; set control.socket");
    return (Path){""};
}

ControlServer *control_open(const char *path, ControlServer *running, Error *error)
{
    const Path usual = *path ? (Path){""} : usual_place(error);
    path = *path ? path : usual.text;
    if (!*path)
        return NULL;
    if (running && is_at(running, path))
        return running;
    ControlServer *server = allocate(sizeof *server, error);
    if (!server)
        return NULL;
    server->listener = -1;
    server->warned = -WARNING_SECONDS;
    for (int i = 0; i < MAX_CLIENTS; i++)
        server->clients[i].descriptor = -1;
    if (listen_at(server, path, error) == 0)
        return server;
    control_close(server);
    return NULL;
}

static void drop_client(ControlClient *client)
{
    if (client->descriptor >= 0)
        close(client->descriptor);
    client->descriptor = -1;
    client->since = 0;
    client->size = 0;
}

void control_unlink(const ControlServer *server)
{
    if (server && is_at(server, server->address.sun_path))
        unlink(server->address.sun_path);
}

void control_close(ControlServer *server)
{
    if (!server)
        return;
    for (int i = 0; i < MAX_CLIENTS; i++)
        drop_client(&server->clients[i]);
    control_unlink(server);
    if (server->listener >= 0)
        close(server->listener);
    free(server);
}

nfds_t control_watch(const ControlServer *server, struct pollfd watched[CONTROL_DESCRIPTORS])
{
    nfds_t count = 0;
    for (int i = 0; server && i < MAX_CLIENTS; i++)
        if (server->clients[i].descriptor >= 0)
            watched[count++] = (struct pollfd){server->clients[i].descriptor, POLLIN, 0};
    if (server && !server->accept_failed)
        watched[count++] = (struct pollfd){server->listener, POLLIN, 0};
    return count;
}

json_t *control_refusal(const Error *error)
{
    return json_pack("{s:o}", "error", json_text(error->message));
}

/* A reply is far smaller than a socket's buffer, so it is sent whole without waiting. */
void control_reply(int client, json_t *reply)
{
    if (!json_is_null(reply))
        send_json_line(client, reply);
    json_decref(reply);
}

json_t *control_answer(const char *request, size_t size, int client, CommandHandler handler,
                       void *context)
{
    Error error = {0};
    json_t *parsed = size < MAX_REQUEST ? json_loadb(request, size, 0, NULL) : NULL, *reply = NULL;
    const char *command = json_string_value(json_object_get(parsed, "command"));
    if (command)
        reply = handler(context, &(ControlCommand){command, parsed, client}, &error);
    else
        error_describe(
            &error, "a request is a line of JSON under %d bytes, such as {\"command\": \"status\"}",
            MAX_REQUEST);
    json_decref(parsed);
    return reply ? reply : control_refusal(&error);
}

static void serve_client(ControlClient *client, double now, CommandHandler handler, void *context)
{
    const ssize_t got =
        recv(client->descriptor, client->request + client->size, MAX_REQUEST - client->size, 0);
    client->size += got > 0 ? got : 0;
    const char *end = memchr(client->request, '\n', client->size);
    const bool complete = end || client->size == MAX_REQUEST || (got == 0 && client->size > 0);
    if (complete)
        control_reply(client->descriptor,
                      control_answer(client->request,
                                     end ? (size_t)(end - client->request) : client->size,
                                     client->descriptor, handler, context));
    if (complete || got == 0 || (got < 0 && errno != EAGAIN) ||
        now - client->since > CLIENT_SECONDS)
        drop_client(client);
}

static void accept_client(ControlServer *server, double now)
{
    const int accepted = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const bool accept_failed = accepted < 0 && errno != EAGAIN && errno != ECONNABORTED;
    if (accept_failed && now > server->warned + WARNING_SECONDS) {
        log_warning("the control socket cannot take clients: %s", strerror(errno));
        server->warned = now;
    }
    server->accept_failed = accept_failed;
    if (accepted >= 0) {
        /* The oldest client is dropped, so that idle connections cannot lock others out. */
        ControlClient *oldest = server->clients;
        for (int i = 1; i < MAX_CLIENTS; i++)
            oldest = server->clients[i].since < oldest->since ? &server->clients[i] : oldest;
        drop_client(oldest);
        oldest->descriptor = accepted;
        oldest->since = now;
    }
}

void control_serve(ControlServer *server, double now, CommandHandler handler, void *context)
{
    if (!server)
        return;
    /* accept() makes a socket even when nobody waits, which costs many times as much as asking. */
    if (server->accept_failed || poll(&(struct pollfd){server->listener, POLLIN, 0}, 1, 0) != 0)
        accept_client(server, now);
    for (int i = 0; i < MAX_CLIENTS; i++)
        if (server->clients[i].descriptor >= 0)
            serve_client(&server->clients[i], now, handler, context);
}
