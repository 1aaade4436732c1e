#include "src/servers/control/client.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

Path usual_socket_folder(int rank)
{
    const char *service = getenv("RUNTIME_DIRECTORY"), *user = getenv("XDG_RUNTIME_DIR"),
               *last = service ? strrchr(service, '/') : NULL;
    if (rank == 0 && last && strcmp(last, "/speechd") == 0)
        return path_format("%s", service);
    if (rank == 1 && user && *user == '/')
        return path_format("%s/speechd", user);
    if (rank == 2)
        return (Path){"/run/speechd"};
    return rank == 3 ? path_format("/tmp/speechd-%u", (unsigned)geteuid()) : (Path){""};
}

Path socket_in(const char *folder)
{
    return path_format("%.200s/control.sock", folder);
}

bool is_trusted_folder(const char *folder)
{
    struct stat status;
    if (lstat(folder, &status) < 0 || !S_ISDIR(status.st_mode) ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        return false;
    /* Only root can make the system service's folder, which then belongs to the service's user. */
    return status.st_uid == geteuid() || strcmp(folder, "/run/speechd") == 0;
}

int socket_address(struct sockaddr_un *address, const char *path, Error *error)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path)
        return FAIL(error,
                    "control.socket: the path %s is longer than the %zu bytes that a socket allows",
                    path, sizeof address->sun_path - 1);
    memcpy(address->sun_path, path, strlen(path));
    return 0;
}

int socket_connect(const struct sockaddr_un *address, int timeout_seconds)
{
    const struct timeval timeout = {.tv_sec = timeout_seconds};
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -1;
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(descriptor, (const struct sockaddr *)address, sizeof *address) == 0)
        return descriptor;
    const int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

bool send_json_line(int descriptor, const json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(6));
    if (!text)
        return false;
    struct iovec parts[] = {{text, strlen(text)}, {"\n", 1}};
    const ssize_t sent =
        sendmsg(descriptor, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    free(text);
    return sent > 0;
}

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
        const Path folder = usual_socket_folder(rank);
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

/* Reads byte by byte, so as not to consume any audio that follows the line. */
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

static json_t *take_reply(int descriptor, Error *error)
{
    json_t *reply = read_reply(descriptor);
    const char *refusal = json_is_object(reply) ? json_string_value(json_object_get(reply, "error"))
                                                : "the daemon did not answer";
    if (!refusal)
        return reply;
    error_describe(error, "%s", refusal);
    json_decref(reply);
    return NULL;
}

/* If the request cannot be sent, no reply comes, and that is reported. */
int control_send(const char *path, const json_t *request, Error *error)
{
    const int descriptor = *path ? connect_to(path, error) : connect_to_usual_place(error);
    if (descriptor >= 0 && !send_json_line(descriptor, request))
        shutdown(descriptor, SHUT_RDWR);
    return descriptor;
}

json_t *control_request(const char *path, const json_t *request, bool slow, FILE *rest,
                        Error *error)
{
    const int descriptor = control_send(path, request, error);
    if (descriptor < 0)
        return NULL;
    if (slow)
        wait_for_ever(descriptor);
    json_t *reply = take_reply(descriptor, error);
    if (reply && rest)
        copy_rest(descriptor, rest);
    close(descriptor);
    return reply;
}
