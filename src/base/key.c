#include "src/base/key.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "models/base/utf8.h"
#include "src/base/log.h"
#include "src/base/words.h"

int key_generate(char text[KEY_TEXT_SIZE], Error *error)
{
    uint8_t key[KEY_SIZE];
    if (sodium_init() < 0)
        return FAIL(error, "the system has no source of random numbers");
    randombytes_buf(key, sizeof key);
    sodium_bin2hex(text, KEY_TEXT_SIZE, key, sizeof key);
    return 0;
}

/* Returns the size, or -1. Without O_NONBLOCK, opening a FIFO could block forever. */
static ssize_t read_key_file(char *text, size_t capacity, const char *path, const char *setting,
                             Error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t size = file < 0 ? -1 : read(file, text, capacity);
    const int cause = errno;
    if (file >= 0)
        close(file);
    return size < 0 ? FAIL(error, "%s: cannot read %s: %s", setting, path, strerror(cause)) : size;
}

int key_read(uint8_t key[KEY_SIZE], const char *path, const char *setting, Error *error)
{
    char text[4 * KEY_TEXT_SIZE];
    const ssize_t size = read_key_file(text, sizeof text, path, setting, error);
    if (size < 0)
        return -1;
    /* Editors add line ends, spaces and a byte-order mark. */
    size_t length = 0;
    const bool parsed =
        sodium_hex2bin(key, KEY_SIZE, text, size, " \t\r\n\xEF\xBB\xBF", &length, NULL) == 0;
    sodium_memzero(text, sizeof text);
    if (!parsed || length != KEY_SIZE)
        return FAIL(error,
                    "%s: %s does not hold a key, which is the 64 hexadecimal digits "
                    "that speechctl keygen prints",
                    setting, path);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mode & S_IROTH)
        log_warning("every user can read the key in %s; use chmod o-r", path);
    return 0;
}

/* Editors add line ends, spaces and a byte-order mark. */
int read_api_key(char key[MAX_API_KEY + 1], const char *path, const char *setting, size_t least,
                 Error *error)
{
    char bytes[2 * MAX_API_KEY] = "";
    if (read_key_file(bytes, sizeof bytes - 1, path, setting, error) < 0)
        return -1;
    const Text text = text_trimmed(text_of(bytes + (has_prefix(bytes, "\xEF\xBB\xBF") ? 3 : 0)));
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
