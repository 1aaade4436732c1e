/* Where the control socket is, for the daemon and for speechctl. */
#ifndef SERVERS_CONTROL_SOCKET_PATH_H
#define SERVERS_CONTROL_SOCKET_PATH_H

#include <sys/socket.h>
#include <sys/un.h>

#include "models/base/error.h"

enum { USUAL_FOLDERS = 4 };

typedef struct {
    char text[256];
} SocketPath;

/* The folders used when control.socket is empty, best first. One that does not apply is "". */
SocketPath usual_socket_folder(int rank);
SocketPath socket_in(const char *folder);
/* Whether only we or the system service can write there, so no other user can fake the daemon. */
bool is_trusted_folder(const char *folder);

int socket_address(struct sockaddr_un *address, const char *path, Error *error);
/* Returns a descriptor whose calls time out, or -1 with errno set. */
int socket_connect(const struct sockaddr_un *address, int timeout_seconds);

#endif
