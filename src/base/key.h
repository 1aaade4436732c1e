/* Secrets: the key files of links, radios and HTTP, and keeping secrets out of messages. */
#ifndef BASE_KEY_H
#define BASE_KEY_H

#include <stddef.h>
#include <stdint.h>

#include "models/base/error.h"
#include "models/base/utf8.h"

enum { KEY_SIZE = 32, KEY_TEXT_SIZE = 2 * KEY_SIZE + 1 };

int key_generate(char text[KEY_TEXT_SIZE], Error *error);
/* Reads 64 hexadecimal digits. `setting` is the setting's name, for messages. */
int key_read(uint8_t key[KEY_SIZE], const char *path, const char *setting, Error *error);

enum { MAX_API_KEY = 256 };

/* Reads one word of at least `least` characters. */
int read_api_key(char key[MAX_API_KEY + 1], const char *path, const char *setting, size_t least,
                 Error *error);

/* Both readers call this. */
void warn_if_exposed(const char *path);

/* These two put a * in place of what they hide, so the text never grows. */
/* Hides what looks like a password or a key in a URL or a command. */
void hide_credentials(char *text);
/* Hides the words of another program's message that repeat `secret`. */
void hide_echo(char *message, Text secret);

#endif
