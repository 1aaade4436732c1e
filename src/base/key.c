#include "src/base/key.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

void warn_if_exposed(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mode & S_IROTH)
        log_warning("every user can read the key in %s; use chmod o-r", path);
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
    if (size > 0)
        warn_if_exposed(path);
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

/* Returns what follows the star. */
static char *hide(char *start, const char *end)
{
    memmove(start + 1, end, strlen(end) + 1);
    *start = '*';
    return start + 1;
}

void hide_credentials(char *text)
{
    /* The last group of each is the secret. */
    static const char *const patterns[] = {
        "://([^ '\"]+)@",
        "^([^ /:]+:[^ /][^ ]*)@",
        "[?&][^ =&'\"]+=([^ &'\"]+)",
        ("(key|token|secret|password|passwd|pass|pwd|authorization|bearer|[ '\"]-u|--user)"
         "(['\"]? +|[=:] *)['\"]?(bearer |basic |token )?([^ '\"]+)"),
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        regex_t pattern;
        regmatch_t groups[5];
        if (regcomp(&pattern, patterns[i], REG_EXTENDED | REG_ICASE) != 0) {
            *text = '\0';
            return;
        }
        const regmatch_t *secret = &groups[pattern.re_nsub];
        for (char *at = text;
             regexec(&pattern, at, COUNT_OF(groups), groups, at > text ? REG_NOTBOL : 0) == 0;)
            at = hide(at + secret->rm_so, at + secret->rm_eo);
        regfree(&pattern);
    }
}

static bool occurs_in(Text secret, const char *start, size_t size)
{
    for (size_t at = 0; at + size <= secret.size; at++)
        if (strncasecmp(secret.start + at, start, size) == 0)
            return true;
    return false;
}

static bool is_in_word(char byte)
{
    return isalnum((uint8_t)byte) || byte & 0x80;
}

/* A short word is hidden only as part of a longer echo, or most messages would lose "no" and "is".
 */
void hide_echo(char *message, Text secret)
{
    enum { TELLING_WORD = 4, TELLING_RUN = 8 };
    const size_t run = secret.size < TELLING_RUN ? secret.size : TELLING_RUN;
    const char *echo_end = message;
    char *out = message;
    for (const char *at = message, *end; *at; at = end) {
        bool has_digit = false;
        for (end = at; is_in_word(*end); end++) {
            has_digit |= isdigit((uint8_t)*end) != 0;
            if (run >= TELLING_WORD && strnlen(end, run) == run && occurs_in(secret, end, run))
                echo_end = end + run;
        }
        const size_t size = end - at;
        const bool telling = size >= TELLING_WORD || has_digit;
        if (size > 0 && (at < echo_end || (telling && occurs_in(secret, at, size)))) {
            *out++ = '*';
        } else {
            end += size == 0;
            out = (char *)memmove(out, at, end - at) + (end - at);
        }
    }
    *out = '\0';
}
