/* The shared key of a link or a radio channel, stored as 64 hexadecimal digits. */
#ifndef BASE_KEY_H
#define BASE_KEY_H

#include <stdint.h>

#include "models/base/error.h"

enum { KEY_SIZE = 32, KEY_TEXT_SIZE = 2 * KEY_SIZE + 1 };

int key_generate(char text[KEY_TEXT_SIZE], Error *error);
/* `setting` starts any message. */
int key_read(uint8_t key[KEY_SIZE], const char *path, const char *setting, Error *error);

#endif
