/* Ogg pages (RFC 3533). Unlike libogg, this keeps a last page that is cut short. */
#ifndef CONTAINER_OGG_H
#define CONTAINER_OGG_H

#include <stdbool.h>

#include "src/container/lookahead.h"

enum { OGG_MAX_HEADER = 27 + 255, OGG_MAX_PACKET = 255 * 255 - 1 /* that fits one page */ };
enum { OGG_CONTINUED = 1, OGG_FIRST = 2, OGG_LAST = 4 };

typedef struct {
    int flags;
    int64_t granule;
    uint32_t serial, number, checksum;
    size_t header_size; /* the header lies just before the body */
    Bytes body;
    bool cut; /* the input ends inside the body, so the checksum is untested */
} Page;

/* Returns whether the input starts with a valid page. The body lasts until the next peek. */
bool page_parse(Page *page, Lookahead input);
/* Parses the page after `page`, which the input starts with. Invalidates `page`'s body. */
bool page_parse_next(Page *next, const Page *page, Lookahead input);
bool page_starts_with(const Page *page, const char *magic);

/* For a page whose body is one whole packet. Returns the header's size. */
size_t page_put_header(uint8_t header[OGG_MAX_HEADER], const Page *page);

#endif
