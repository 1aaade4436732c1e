/* Finds the control socket and sends requests to it. The server shares the first part. */
#ifndef SERVERS_CONTROL_CLIENT_H
#define SERVERS_CONTROL_CLIENT_H

#include <jansson.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "src/base/path.h"

enum { USUAL_FOLDERS = 4 };

/* The folders used when control.socket is empty, best first. One that does not apply is "". */
Path usual_socket_folder(int rank);
Path socket_in(const char *folder);
/* Whether only we or the system service can write there, so no other user can fake the daemon. */
bool is_trusted_folder(const char *folder);

int socket_address(struct sockaddr_un *address, const char *path, Error *error);
/* Returns a descriptor whose calls time out, or -1 with errno set. */
int socket_connect(const struct sockaddr_un *address, int timeout_seconds);

bool send_json_line(int descriptor, const json_t *message);

/* An empty `path` tries the usual places. Returns the descriptor that the reply comes on, or -1. */
int control_send(const char *path, const json_t *request, Error *error);
/*
 * The same, and reads the reply. A `slow` request has no time limit. What follows the
 * reply goes to `rest`, unless that is NULL. Returns the reply, or NULL if there is none or it is
 * an error.
 */
json_t *control_request(const char *path, const json_t *request, bool slow, FILE *rest,
                        Error *error);

#endif
