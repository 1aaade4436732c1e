#include "src/servers/control/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/servers/control/line.h"
#include "src/servers/control/socket_path.h"

enum { TIMEOUT_SECONDS = 10, MAX_REPLY = 32 << 10 };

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

static void wait_for_ever(int descriptor)
{
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof(struct timeval));
}

/* Byte by byte, since audio may follow. */
static json_t *read_reply(int descriptor)
{
    char line[MAX_REPLY];
    size_t size = 0;
    while (size < sizeof line && read(descriptor, line + size, 1) == 1 && line[size] != '\n')
        size++;
    return json_loadb(line, size, 0, NULL);
}

static void copy_rest(int descriptor, FILE *out)
{
    char bytes[4096];
    for (ssize_t size; (size = read(descriptor, bytes, sizeof bytes)) > 0;)
        if (fwrite(bytes, size, 1, out) != 1 || fflush(out) != 0)
            return;
}

static json_t *exchange(int descriptor, const json_t *request, Error *error)
{
    json_t *reply = send_json_line(descriptor, request) ? read_reply(descriptor) : NULL;
    const char *refusal = json_is_object(reply) ? json_string_value(json_object_get(reply, "error"))
                                                : "the daemon did not answer";
    if (!refusal)
        return reply;
    error_describe(error, "%s", refusal);
    json_decref(reply);
    return NULL;
}

json_t *control_request(const char *path, const json_t *request, bool slow, FILE *rest,
                        Error *error)
{
    const int descriptor = *path ? connect_to(path, error) : connect_to_usual_place(error);
    if (descriptor < 0)
        return NULL;
    if (slow)
        wait_for_ever(descriptor);
    json_t *reply = exchange(descriptor, request, error);
    if (reply && rest)
        copy_rest(descriptor, rest);
    close(descriptor);
    return reply;
}
