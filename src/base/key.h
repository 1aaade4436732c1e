/* Key files: the shared key of a link or a radio channel, and HTTP API keys. */
#ifndef BASE_KEY_H
#define BASE_KEY_H

#include <stddef.h>
#include <stdint.h>

#include "models/base/error.h"

enum { KEY_SIZE = 32, KEY_TEXT_SIZE = 2 * KEY_SIZE + 1 };

int key_generate(char text[KEY_TEXT_SIZE], Error *error);
/* Reads 64 hexadecimal digits. `setting` is the setting's name, for messages. */
int key_read(uint8_t key[KEY_SIZE], const char *path, const char *setting, Error *error);

enum { MAX_API_KEY = 256 };

/* Reads one word of at least `least` characters. */
int read_api_key(char key[MAX_API_KEY + 1], const char *path, const char *setting, size_t least,
                 Error *error);

#endif
