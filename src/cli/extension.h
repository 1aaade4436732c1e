/* Chooses a result's format by its name. */
#ifndef CLI_EXTENSION_H
#define CLI_EXTENSION_H

#include <stdbool.h>

/* Without a known extension it is WAV. With `warn`, an unknown one gets a warning. */
int format_by_extension(const char *path, bool warn);

#endif
