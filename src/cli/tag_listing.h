/* The tags and chapters of --info. */
#ifndef CLI_TAG_LISTING_H
#define CLI_TAG_LISTING_H

#include "src/container/tags.h"

/* A line for each, on standard output. */
void print_tags(const Tags *tags);

#endif
