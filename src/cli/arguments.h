/*
 * Reads a command line in order, with getopt. Each program decides which arguments are plain words,
 * because a text may start with a dash. Abbreviations are refused, so that a new option can never
 * change what an old command line means.
 */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <getopt.h>

#include "models/base/error.h"

enum { MAX_OPTIONS = 64 };

/* Set `count` and `all` to main()'s arguments, and zero the rest. */
typedef struct {
    int count;
    char **all;
    int option_count;
    const char *names[MAX_OPTIONS];
    struct option options[MAX_OPTIONS + 1];
} Arguments;

/* `name` has its dashes. Only a name with two dashes may be followed by =VALUE. */
void arguments_declare(Arguments *arguments, const char *name, bool takes_value);

/* Returns the next argument, or NULL after the last. */
char *arguments_peek(const Arguments *arguments);
char *arguments_take_word(Arguments *arguments);
/* Returns the option's index in the order of declaration, or -1. `*value` may become NULL. */
int arguments_take_option(Arguments *arguments, const char **value, Error *error);

#endif
