#include "src/formats/ogg_page.h"

#include <string.h>

static bool page_starts_here(Input *input, OggPage *page)
{
    const Page *parsed = &page->parsed;
    if (!page_parse(&page->parsed, input_lookahead(input)))
        return false;
    memcpy(page->header, parsed->body.bytes - parsed->header_size, parsed->header_size);
    page->ogg = (ogg_page){page->header, (long)parsed->header_size, (uint8_t *)parsed->body.bytes,
                           (long)parsed->body.size};
    return true;
}

bool ogg_peek_page(Input *input, OggPage *page, unsigned marks)
{
    enum { STRIDE = 256 };
    page->skipped = 0;
    while (!page_starts_here(input, page)) {
        const size_t size = bytes_before_mark(input, marks, -1, 1, STRIDE);
        if (size == 0)
            return false;
        const uint8_t *bytes = input_peek(input, 0).bytes, *next = memchr(bytes + 1, 'O', size - 1);
        page->skipped += input_skip(input, next ? next - bytes : (int64_t)size);
    }
    return true;
}

void ogg_skip_page(Input *input, const OggPage *page)
{
    input_skip(input, page->ogg.header_len + page->ogg.body_len);
}
