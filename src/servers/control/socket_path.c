#include "src/servers/control/socket_path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

SocketPath usual_socket_folder(int rank)
{
    const char *service = getenv("RUNTIME_DIRECTORY"), *user = getenv("XDG_RUNTIME_DIR"),
               *last = service ? strrchr(service, '/') : NULL;
    SocketPath folder = {""};
    if (rank == 0 && last && strcmp(last, "/speechd") == 0)
        snprintf(folder.text, sizeof folder.text, "%s", service);
    if (rank == 1 && user && *user == '/')
        snprintf(folder.text, sizeof folder.text, "%s/speechd", user);
    if (rank == 2)
        snprintf(folder.text, sizeof folder.text, "/run/speechd");
    if (rank == 3)
        snprintf(folder.text, sizeof folder.text, "/tmp/speechd-%u", (unsigned)geteuid());
    return folder;
}

SocketPath socket_in(const char *folder)
{
    SocketPath path;
    snprintf(path.text, sizeof path.text, "%.200s/control.sock", folder);
    return path;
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
