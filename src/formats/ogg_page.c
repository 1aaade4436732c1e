#include "src/formats/ogg_page.h"

#include <string.h>

#include "src/formats/joins.h"

enum { FIXED_HEADER = 27 };

static const char capture[5] = "OggS"; /* with the version, 0 */

static bool checksum_holds(OggPage *page, const uint8_t *original)
{
    ogg_page_checksum_set(&page->ogg);
    return memcmp(page->header + OGG_CHECKSUM_AT, original + OGG_CHECKSUM_AT, 4) == 0;
}

static bool page_starts_here(Input *input, OggPage *page)
{
    Bytes held = input_peek(input, FIXED_HEADER);
    if (held.size < FIXED_HEADER || memcmp(held.bytes, capture, sizeof capture) != 0)
        return false;
    const size_t header = FIXED_HEADER + held.bytes[FIXED_HEADER - 1];
    held = input_peek(input, header);
    if (held.size < header)
        return false;
    memcpy(page->header, held.bytes, header);
    size_t body = 0;
    for (size_t i = FIXED_HEADER; i < header; i++)
        body += page->header[i];
    held = input_peek(input, header + body);
    page->cut = held.size < header + body;
    page->ogg = (ogg_page){page->header, (long)header, (uint8_t *)held.bytes + header,
                           (long)(page->cut ? held.size - header : body)};
    /* A damaged length also runs past the end, but then other pages lie inside it. */
    return page->cut ? !memmem(held.bytes + 1, held.size - 1, capture, sizeof capture)
                     : checksum_holds(page, held.bytes);
}

static bool find_page(Input *input, OggPage *page, unsigned marks)
{
    enum { STRIDE = 256 };
    page->skipped = 0;
    while (!page_starts_here(input, page)) {
        const size_t size = bytes_before_mark(input, marks, -1, 1, STRIDE);
        if (size == 0)
            return false;
        const uint8_t *bytes = input_peek(input, 0).bytes,
                      *next = memchr(bytes + 1, capture[0], size - 1);
        page->skipped += input_skip(input, next ? next - bytes : (int64_t)size);
    }
    return true;
}

bool ogg_peek_page(Input *input, OggPage *page)
{
    return find_page(input, page, 0);
}

bool ogg_peek_page_of_file(Input *input, OggPage *page)
{
    return find_page(input, page, MARK_FILE & ~MARK_OGG);
}

void ogg_skip_page(Input *input, const OggPage *page)
{
    input_skip(input, page->ogg.header_len + page->ogg.body_len);
}

bool ogg_body_starts_with(const OggPage *page, const char *magic)
{
    const size_t length = strlen(magic);
    return (size_t)page->ogg.body_len >= length && memcmp(page->ogg.body, magic, length) == 0;
}
