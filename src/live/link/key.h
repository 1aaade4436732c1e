/* The link's shared key, stored as 64 hexadecimal digits. */
#ifndef LIVE_LINK_KEY_H
#define LIVE_LINK_KEY_H

#include "models/base/error.h"
#include "src/live/link/wire.h"

enum { KEY_TEXT_SIZE = 2 * KEY_SIZE + 1 };

int key_generate(char text[KEY_TEXT_SIZE], Error *error);
int key_read(uint8_t key[KEY_SIZE], const char *path, Error *error);

#endif
