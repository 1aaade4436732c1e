#include "src/base/api_key.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "models/base/utf8.h"

/* Editors add line ends, spaces and a byte-order mark. */
int read_api_key(char key[MAX_API_KEY + 1], const char *path, const char *setting, size_t least,
                 Error *error)
{
    char bytes[2 * MAX_API_KEY] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t size = file < 0 ? -1 : read(file, bytes, sizeof bytes - 1);
    const char *cause = strerror(errno);
    if (file >= 0)
        close(file);
    if (size < 0)
        return FAIL(error, "%s: cannot read %s: %s", setting, path, cause);
    const Text text =
        text_trimmed(text_of(bytes + (strncmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0)));
    bool good = text.size >= least && text.size <= MAX_API_KEY;
    memset(key, 0, MAX_API_KEY + 1);
    for (size_t i = 0; good && i < text.size; i++)
        good = isgraph((uint8_t)(key[i] = text.start[i]));
    return good ? 0
                : FAIL(error,
                       "%s: %s must hold one word of %zu to %d ASCII characters, as speechctl "
                       "keygen prints",
                       setting, path, least, MAX_API_KEY);
}
