/* Finds Ogg pages in an input without consuming them, including a truncated last page. */
#ifndef FORMATS_OGG_PAGE_H
#define FORMATS_OGG_PAGE_H

#include <ogg/ogg.h>

#include "src/base/input.h"
#include "src/container/ogg.h"

typedef struct {
    ogg_page ogg; /* its body lies in the input's buffer */
    Page parsed;
    int64_t skipped; /* bytes before the page that belong to no valid page */
    uint8_t header[OGG_MAX_HEADER];
} OggPage;

/* Skips to the next page. Returns false at the end of the input, with only `skipped` set. */
bool ogg_peek_page(Input *input, OggPage *page);
/* The same, but the search also ends where a file of another kind begins. */
bool ogg_peek_page_of_file(Input *input, OggPage *page);
void ogg_skip_page(Input *input, const OggPage *page);

#endif
