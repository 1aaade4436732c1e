#include "src/formats/coded/spch.h"

#include <string.h>

#include "dsp/bytes.h"

enum { NAME_AT = SPCH_MAX_HEADER - SPCH_MAX_NAME, PACKED = 0x80, MORE = 0x80 };

size_t spch_put_header(uint8_t *bytes, const SpchHeader *header)
{
    uint8_t *at = mempcpy(bytes, SPCH_MAGIC, 4);
    at = put_le(at, header->version, 1);
    at = put_le(at, header->codebooks, 1);
    at = put_le(at, header->format.channels, 1);
    at = put_le(at, header->format.rate, 4);
    at = mempcpy(at, header->hash, SPCH_HASH_SIZE);
    at = mempcpy(at, header->model, strlen(header->model));
    return at - bytes;
}

int spch_get_header(SpchHeader *header, const OggPage *page, Input *input)
{
    const uint8_t *bytes = page->ogg.body;
    const size_t size = page->ogg.body_len;
    if (size > 4 && bytes[4] > SPCH_VERSION)
        return INPUT_FAIL(input,
                          "the stream has format version %d, which is newer than this program's "
                          "%d; upgrade speechd",
                          bytes[4], SPCH_VERSION);
    if (page->cut)
        return INPUT_FAIL(input, "the stream is truncated inside its header");
    if (size <= NAME_AT || size > SPCH_MAX_HEADER)
        return INPUT_FAIL(input, "the stream's header is damaged");
    const uint64_t rate = get_le(bytes + 7, 4);
    if (bytes[4] == 0 || bytes[5] < 1 || bytes[5] > SPEECHCODEC_MAX_CODEBOOKS || bytes[6] < 1 ||
        bytes[6] > MAX_CHANNELS || rate < MIN_RATE || rate > MAX_RATE)
        return INPUT_FAIL(input, "the stream's header is damaged");
    *header =
        (SpchHeader){.version = bytes[4], .codebooks = bytes[5], .format = {(int)rate, bytes[6]}};
    memcpy(header->hash, bytes + 11, SPCH_HASH_SIZE);
    memcpy(header->model, bytes + NAME_AT, size - NAME_AT);
    make_printable(header->model);
    return 0;
}

size_t spch_put_block_header(uint8_t *bytes, const SpchBlock *block)
{
    size_t size = 0;
    bytes[size++] = block->codebooks | (block->packed ? PACKED : 0);
    bytes[size++] = block->frames;
    int64_t rest = block->first_frame;
    for (; rest >= MORE; rest >>= 7)
        bytes[size++] = (uint8_t)(rest | MORE);
    bytes[size++] = (uint8_t)rest;
    return size;
}

size_t spch_get_block_header(SpchBlock *block, Bytes packet)
{
    if (packet.size < 2)
        return 0;
    *block = (SpchBlock){packet.bytes[0] & ~PACKED, packet.bytes[0] & PACKED, packet.bytes[1], 0};
    if (block->codebooks > SPEECHCODEC_MAX_CODEBOOKS ||
        block->frames > SPEECHCODEC_MAX_BLOCK_FRAMES)
        return 0;
    for (size_t at = 2; at < packet.size && at < SPCH_MAX_BLOCK_HEADER; at++) {
        block->first_frame |= (int64_t)(packet.bytes[at] & ~MORE) << 7 * (at - 2);
        if (!(packet.bytes[at] & MORE))
            return at + 1;
    }
    return 0;
}

int spch_serial(const uint8_t *model_hash)
{
    return (int32_t)get_le(model_hash, 4);
}
