/* Finds Ogg pages in an input without consuming them, including a truncated last page. */
#ifndef FORMATS_OGG_PAGE_H
#define FORMATS_OGG_PAGE_H

#include <ogg/ogg.h>

#include "src/base/input.h"
#include "src/container/ogg.h"
#include "src/formats/joins.h"

typedef struct {
    ogg_page ogg; /* its body lies in the input's buffer */
    Page parsed;
    int64_t skipped; /* bytes before the page that belong to no valid page */
    uint8_t header[OGG_MAX_HEADER];
} OggPage;

/* The marks at which a file of another kind begins. */
enum { MARK_NOT_OGG = MARK_FILE & ~MARK_OGG };

/* Skips to the next page. Returns false at any of `marks` or the end, with only `skipped` set. */
bool ogg_peek_page(Input *input, OggPage *page, unsigned marks);
void ogg_skip_page(Input *input, const OggPage *page);

#endif
