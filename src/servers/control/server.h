/*
 * The control socket. A client sends one line of JSON, {"command": NAME}, and gets one line back:
 * an object, which has the key "error" if the command failed. No client can make the daemon wait.
 */
#ifndef SERVERS_CONTROL_SERVER_H
#define SERVERS_CONTROL_SERVER_H

#include <jansson.h>
#include <poll.h>

#include "src/servers/control/client.h"

enum { MAX_CLIENTS = 16, MAX_REQUEST = 64 << 10, CONTROL_DESCRIPTORS = MAX_CLIENTS + 1 };

typedef struct {
    const char *name;
    json_t *request;
    int client;
} ControlCommand;

/* Returns the reply, or NULL with `error` set, or json_null() if it will reply by itself later. */
typedef json_t *(*CommandHandler)(void *context, const ControlCommand *command, Error *error);

typedef struct ControlServer ControlServer;

/*
 * An empty `path` means the first usual place that works. Returns `running`, which may be NULL, if
 * that already listens there, and NULL on failure.
 */
ControlServer *control_open(const char *path, ControlServer *running, Error *error);
/* Both remove the socket's file. */
void control_unlink(const ControlServer *server);
void control_close(ControlServer *server);

/* Both accept NULL for no server. The first returns the number of entries that it filled. */
nfds_t control_watch(const ControlServer *server, struct pollfd watched[CONTROL_DESCRIPTORS]);
void control_serve(ControlServer *server, double now, CommandHandler handler, void *context);

/* Turns a request into its reply. */
json_t *control_answer(const char *request, size_t size, int client, CommandHandler handler,
                       void *context);
json_t *control_refusal(const Error *error);
/* Takes ownership of `reply`. */
void control_reply(int client, json_t *reply);

#endif
