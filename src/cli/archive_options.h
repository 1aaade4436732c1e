/* The values of the options that cut, tag and export a recording. */
#ifndef CLI_ARCHIVE_OPTIONS_H
#define CLI_ARCHIVE_OPTIONS_H

#include "src/cli/options.h"

/* `name` is --start, --duration, --tag, --keep-music or one of --output-*. */
int take_archive_option(Options *options, const char *name, const char *value, Error *error);
/* Refuses those that the result has no use for. */
int check_archive_options(Options *options, Error *error);

#endif
