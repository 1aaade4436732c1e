/* The link's shared key, stored as 64 hexadecimal digits. */
#ifndef LINK_KEY_H
#define LINK_KEY_H

#include "models/error.h"
#include "src/link/wire.h"

enum { KEY_TEXT_SIZE = 2 * KEY_SIZE + 1 };

int key_generate(char text[KEY_TEXT_SIZE], Error *error);
int key_read(uint8_t key[KEY_SIZE], const char *path, Error *error);

#endif
