/* The file that holds an HTTP API key: our server's, or that of a server which we ask. */
#ifndef BASE_API_KEY_H
#define BASE_API_KEY_H

#include <stddef.h>

#include "models/base/error.h"

enum { MAX_API_KEY = 256 };

/* `setting` starts any message. The key has at least `least` characters. */
int read_api_key(char key[MAX_API_KEY + 1], const char *path, const char *setting, size_t least,
                 Error *error);

#endif
