#include "src/daemon/mute_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "src/base/path.h"

static Path state_folder(void)
{
    const char *service = environment("STATE_DIRECTORY"), *user = environment("XDG_STATE_HOME");
    return service ? path_format("%s", service)
           : user  ? path_format("%s/speechd", user)
                   : expand_home("~/.local/state/speechd");
}

/* Daemons of one user differ in their control sockets. */
static Path mute_file(const Settings *settings)
{
    const char *socket = settings->control.socket;
    return path_format("%s/muted-%08lx", state_folder().text,
                       crc32_z(0, (const Bytef *)socket, strlen(socket)));
}

bool mute_file_exists(const Settings *settings)
{
    return access(mute_file(settings).text, F_OK) == 0;
}

int mute_file_set(const Settings *settings, bool muted, Error *error)
{
    const Path path = mute_file(settings);
    if (!muted)
        return !mute_file_exists(settings) || unlink(path.text) == 0
                   ? 0
                   : FAIL(error, "cannot remove %s: %s", path.text, strerror(errno));
    if (make_folder(state_folder().text, error) < 0)
        return -1;
    const int file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file < 0 ? FAIL(error, "cannot make %s: %s", path.text, strerror(errno)) : close(file);
}
