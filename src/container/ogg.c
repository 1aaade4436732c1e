#include "src/container/ogg.h"

enum { FLAGS_AT = 5, GRANULE_AT = 6, SERIAL_AT = 14, NUMBER_AT = 18, CHECKSUM_AT = 22 };
enum { SEGMENTS_AT = 26, FIXED_HEADER = 27, FULL_SEGMENT = 255 };

static const char capture[5] = "OggS"; /* with the version, 0 */

/* CRC-32 with the polynomial 0x04C11DB7. It is linear, so a table entry is an XOR over bits. */
#define CRC_1(n)                                                                                   \
    ((n) % 2 * 0x04C11DB7u ^ (n) / 2 % 2 * 0x09823B6Eu ^ (n) / 4 % 2 * 0x130476DCu ^               \
     (n) / 8 % 2 * 0x2608EDB8u ^ (n) / 16 % 2 * 0x4C11DB70u ^ (n) / 32 % 2 * 0x9823B6E0u ^         \
     (n) / 64 % 2 * 0x34867077u ^ (n) / 128 * 0x690CE0EEu)
#define CRC_4(n) CRC_1(n), CRC_1((n) + 1), CRC_1((n) + 2), CRC_1((n) + 3)
#define CRC_16(n) CRC_4(n), CRC_4((n) + 4), CRC_4((n) + 8), CRC_4((n) + 12)
#define CRC_64(n) CRC_16(n), CRC_16((n) + 16), CRC_16((n) + 32), CRC_16((n) + 48)

static uint32_t add_to_crc(uint32_t crc, const uint8_t *bytes, size_t size)
{
    static const uint32_t table[] = {CRC_64(0), CRC_64(64), CRC_64(128), CRC_64(192)};
    for (size_t i = 0; i < size; i++)
        crc = crc << 8 ^ table[crc >> 24 ^ bytes[i]];
    return crc;
}

static uint32_t checksum(const uint8_t *header, size_t header_size, Bytes body)
{
    static const uint8_t zeros[4];
    uint32_t crc = add_to_crc(0, header, CHECKSUM_AT);
    crc = add_to_crc(crc, zeros, sizeof zeros);
    crc = add_to_crc(crc, header + SEGMENTS_AT, header_size - SEGMENTS_AT);
    return add_to_crc(crc, body.bytes, body.size);
}

bool page_parse(Page *page, Lookahead input)
{
    Bytes held = input.peek(input.context, FIXED_HEADER);
    if (held.size < FIXED_HEADER || memcmp(held.bytes, capture, sizeof capture) != 0)
        return false;
    const size_t header = FIXED_HEADER + held.bytes[SEGMENTS_AT];
    held = input.peek(input.context, header);
    if (held.size < header)
        return false;
    size_t size = header;
    for (size_t i = FIXED_HEADER; i < header; i++)
        size += held.bytes[i];
    held = input.peek(input.context, size);
    const bool cut = held.size < size;
    *page = (Page){.flags = held.bytes[FLAGS_AT],
                   .granule = (int64_t)get_le(held.bytes + GRANULE_AT, 8),
                   .serial = (uint32_t)get_le(held.bytes + SERIAL_AT, 4),
                   .number = (uint32_t)get_le(held.bytes + NUMBER_AT, 4),
                   .checksum = (uint32_t)get_le(held.bytes + CHECKSUM_AT, 4),
                   .header_size = header,
                   .body = {held.bytes + header, (cut ? held.size : size) - header},
                   .cut = cut};
    /* A corrupt length also looks like truncation, but then the body holds a capture pattern. */
    return cut ? !find_bytes(held.bytes + 1, held.size - 1, capture, sizeof capture)
               : page->checksum == checksum(held.bytes, header, page->body);
}

typedef struct {
    Lookahead input;
    size_t offset;
} Further;

static Bytes peek_further(void *context, size_t wanted)
{
    const Further *further = context;
    const Bytes held = further->input.peek(further->input.context, further->offset + wanted);
    return (Bytes){held.bytes + further->offset, held.size - further->offset};
}

bool page_parse_next(Page *next, const Page *page, Lookahead input)
{
    Further further = {input, page->header_size + page->body.size};
    return page_parse(next, (Lookahead){.peek = peek_further, .context = &further});
}

bool page_starts_with(const Page *page, const char *magic)
{
    return bytes_match(page->body, 0, magic);
}

size_t page_put_header(uint8_t header[OGG_MAX_HEADER], const Page *page)
{
    const size_t full = page->body.size / FULL_SEGMENT, size = FIXED_HEADER + full + 1;
    memcpy(header, capture, sizeof capture);
    header[FLAGS_AT] = (uint8_t)page->flags;
    put_le(header + GRANULE_AT, (uint64_t)page->granule, 8);
    put_le(header + SERIAL_AT, page->serial, 4);
    put_le(header + NUMBER_AT, page->number, 4);
    header[SEGMENTS_AT] = (uint8_t)(full + 1);
    memset(header + FIXED_HEADER, FULL_SEGMENT, full);
    header[size - 1] = page->body.size % FULL_SEGMENT;
    put_le(header + CHECKSUM_AT, checksum(header, size, page->body), 4);
    return size;
}
