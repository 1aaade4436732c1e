#include "src/control/client.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "src/control/socket_path.h"

enum { TIMEOUT_SECONDS = 10 };

static int connect_to(const char *path, Error *error)
{
    struct sockaddr_un address;
    if (socket_address(&address, path, error) < 0)
        return -1;
    const int descriptor = socket_connect(&address, TIMEOUT_SECONDS);
    if (descriptor < 0)
        error_describe(error, "cannot reach the daemon at %s: %s; %s", path, strerror(errno),
                       errno == EACCES ? "run speechctl as its user or as root"
                                       : "is speechd running?");
    return descriptor;
}

static int connect_to_usual_place(Error *error)
{
    Error first = {0};
    for (int rank = 0; rank < USUAL_FOLDERS; rank++) {
        const SocketPath folder = usual_socket_folder(rank);
        const int descriptor =
            is_trusted_folder(folder.text) ? connect_to(socket_in(folder.text).text, &first) : -1;
        if (descriptor >= 0)
            return descriptor;
    }
    return FAIL(error, "%s",
                error_is_set(&first) ? first.message
                                     : "found no control socket; is speechd running?");
}

static json_t *exchange(int descriptor, const char *command, Error *error)
{
    char request[128];
    const int size = snprintf(request, sizeof request, "{\"command\": \"%s\"}\n", command);
    json_t *reply = send(descriptor, request, size, MSG_NOSIGNAL) == size
                        ? json_loadfd(descriptor, JSON_DISABLE_EOF_CHECK, NULL)
                        : NULL;
    const char *refusal = json_is_object(reply) ? json_string_value(json_object_get(reply, "error"))
                                                : "the daemon did not answer";
    if (!refusal)
        return reply;
    error_describe(error, "%s", refusal);
    json_decref(reply);
    return NULL;
}

json_t *control_request(const char *path, const char *command, Error *error)
{
    const int descriptor = *path ? connect_to(path, error) : connect_to_usual_place(error);
    if (descriptor < 0)
        return NULL;
    json_t *reply = exchange(descriptor, command, error);
    close(descriptor);
    return reply;
}
