/* A setting that names a program and its arguments. No shell ever sees it. */
#ifndef BASE_COMMAND_H
#define BASE_COMMAND_H

#include "models/base/error.h"

enum { MAX_ARGUMENTS = 64, MAX_COMMAND = 1024 };

typedef struct {
    char *arguments[MAX_ARGUMENTS + 3]; /* ending with NULL, with room for two more */
    char words[16 * MAX_COMMAND];       /* with room for home folders */
} Command;

/* Fails unless the program can be run. `key` is the setting's name, for messages. */
int command_parse(Command *command, const char *text, const char *key, Error *error);

#endif
