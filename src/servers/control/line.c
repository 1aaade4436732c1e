#include "src/servers/control/line.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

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
