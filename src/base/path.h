/* Paths, and the folders that they name. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <limits.h>
#include <stdbool.h>

#include "models/base/error.h"
#include "src/base/log.h"

typedef struct {
    char text[PATH_MAX];
} Path;

/* A path that is too long comes out empty, since a truncated one could name another file. */
Path path_format(const char *format, ...) PRINTF_LIKE(1);

/* Returns NULL if the variable is unset or empty. */
const char *environment(const char *name);

/* Expands a leading ~ or ~USER. As in a shell, an unknown user leaves the text as it is. */
Path expand_home(const char *text);

/* For a list such as $PATH: returns what follows its first folder, or NULL. */
const char *folder_list_rest(const char *list);
/* The path of `name` in the list's first folder. */
Path folder_list_path(const char *list, const char *name);

bool is_folder(const char *path);
/* As mkdir -p. */
int make_folder(const char *path, Error *error);
/* Removes a folder and its files, but no subfolders. Errors are ignored. */
void remove_flat_folder(const char *path);

/* The first of PATH.~1~, PATH.~2~ and so on that does not exist. */
Path path_unused(const char *path);

#endif
