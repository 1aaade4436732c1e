#include "src/container/spch.h"

#include <string.h>

enum { NAME_AT = SPCH_MAX_HEADER - SPCH_MAX_NAME, MORE = 0x80, MAX_NUMBER_SIZE = 6 };
/* The bits of a packet's first byte. The last one also applies to a header field's type. */
enum { CODEBOOK_BITS = 0x1F, NOT_A_BLOCK = 0x20, FORMAT_2 = 0x40, PACKED = 0x80, IGNORABLE = 0x80 };

enum { STEREO_BLOCK = NOT_A_BLOCK | 4 };
enum { CODE_BITS = 10 };

int pack_codes(uint8_t *bytes, const uint16_t *codes, int count)
{
    uint32_t pending = 0;
    int bits = 0, size = 0;
    for (int i = 0; i < count; i++) {
        pending = pending << CODE_BITS | codes[i];
        for (bits += CODE_BITS; bits >= 8; bits -= 8)
            bytes[size++] = (uint8_t)(pending >> (bits - 8));
    }
    if (bits > 0)
        bytes[size++] = (uint8_t)(pending << (8 - bits));
    return size;
}

int unpack_codes(uint16_t *codes, const uint8_t *bytes, int count)
{
    uint32_t pending = 0;
    int bits = 0, size = 0;
    for (int i = 0; i < count; i++) {
        for (; bits < CODE_BITS; bits += 8)
            pending = pending << 8 | bytes[size++];
        bits -= CODE_BITS;
        codes[i] = (pending >> bits) % (1 << CODE_BITS);
    }
    return size;
}

/* Both take from the front of `rest`, and return -1 if it ends too soon. */
static int take_byte(Bytes *rest)
{
    if (rest->size == 0)
        return -1;
    rest->size--;
    return *rest->bytes++;
}

static int64_t take_number(Bytes *rest)
{
    int64_t number = 0;
    for (int i = 0, byte; i < MAX_NUMBER_SIZE && (byte = take_byte(rest)) >= 0; i++) {
        number |= (int64_t)(byte & ~MORE) << 7 * i;
        if (!(byte & MORE))
            return number;
    }
    return -1;
}

static uint8_t *put_number(uint8_t *at, int64_t number)
{
    for (; number >= MORE; number >>= 7)
        *at++ = (uint8_t)(number | MORE);
    *at++ = (uint8_t)number;
    return at;
}

size_t spch_put_header(uint8_t *bytes, const SpchHeader *header)
{
    uint8_t *at = put_bytes(bytes, SPCH_MAGIC, 4);
    at = put_le(at, SPCH_VERSION, 1);
    at = put_le(at, header->codebooks, 1);
    at = put_le(at, header->format.channels, 1);
    at = put_le(at, header->format.rate, 4);
    at = put_bytes(at, header->hash, SPCH_HASH_SIZE);
    at = put_bytes(at, header->model, strlen(header->model));
    return at - bytes;
}

/* No field is defined yet. */
static int skip_fields(Bytes rest, Error *error)
{
    for (int type; (type = take_byte(&rest)) >= 0;) {
        const int64_t size = take_number(&rest);
        if (size < 0 || (uint64_t)size > rest.size)
            return FAIL(error, "the stream's header is damaged");
        if (!(type & IGNORABLE))
            return FAIL(error,
                        "the stream needs a header field of type %d, which is newer than this "
                        "program; upgrade speechd",
                        type);
        rest = (Bytes){rest.bytes + size, rest.size - size};
    }
    return 0;
}

/* From format 2 on, a zero ends the model's name if fields follow it. */
static size_t find_end_of_name(const uint8_t *bytes, size_t size)
{
    return size > NAME_AT && bytes[4] >= 2
               ? NAME_AT + strnlen((const char *)bytes + NAME_AT, size - NAME_AT)
               : size;
}

int spch_get_header(SpchHeader *header, const Page *page, Error *error)
{
    const uint8_t *bytes = page->body.bytes;
    const size_t size = page->body.size;
    if (size > 4 && bytes[4] > SPCH_VERSION)
        return FAIL(error,
                    "the stream has format version %d, which is newer than this program's "
                    "%d; upgrade speechd",
                    bytes[4], SPCH_VERSION);
    if (page->cut)
        return FAIL(error, "the stream is truncated inside its header");
    const size_t name_end = find_end_of_name(bytes, size);
    if (name_end <= NAME_AT || name_end > SPCH_MAX_HEADER)
        return FAIL(error, "the stream's header is damaged");
    const uint64_t rate = get_le(bytes + 7, 4);
    if (bytes[4] == 0 || bytes[5] < 1 || bytes[5] > SPCH_MAX_CODEBOOKS || bytes[6] < 1 ||
        bytes[6] > MAX_CHANNELS || rate < MIN_RATE || rate > MAX_RATE)
        return FAIL(error, "the stream's header is damaged");
    *header =
        (SpchHeader){.version = bytes[4], .codebooks = bytes[5], .format = {(int)rate, bytes[6]}};
    memcpy(header->hash, bytes + 11, SPCH_HASH_SIZE);
    memcpy(header->model, bytes + NAME_AT, name_end - NAME_AT);
    for (char *at = header->model; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = '?';
    return name_end < size ? skip_fields((Bytes){bytes + name_end + 1, size - name_end - 1}, error)
                           : 0;
}

/* Writes the first frame's value in units of `step`, and then each change. */
static uint8_t *put_runs(uint8_t *at, const int *values, int frames, int step)
{
    *at++ = frames ? values[0] / step : 0;
    for (int frame = 1; frame < frames; frame++) {
        if (values[frame] == values[frame - 1])
            continue;
        at[-1] |= MORE;
        *at++ = frame;
        *at++ = values[frame] / step;
    }
    return at;
}

static bool take_runs(int *values, int frames, int step, Bytes *rest)
{
    for (int frame = 0, byte; (byte = take_byte(rest)) >= 0;) {
        const bool last = !(byte & MORE);
        const int end = last ? frames : take_byte(rest);
        if (!last && (end <= frame || end >= frames))
            return false;
        while (frame < end)
            values[frame++] = (byte & ~MORE) * step;
        if (last)
            return true;
    }
    return false;
}

size_t spch_put_block_header(uint8_t *bytes, const SpchBlock *block)
{
    const int type = block->codebooks | FORMAT_2 | (block->packed ? PACKED : 0);
    bytes[0] = block->stereo ? STEREO_BLOCK : type;
    bytes[1] = block->frames;
    uint8_t *at = put_number(bytes + 2, block->first_frame);
    if (block->stereo) {
        at = put_runs(put_le(at, type, 1), block->layouts, block->frames, 1);
        at = put_number(at, (int64_t)block->right_size);
    }
    return put_runs(at, block->bandwidths, block->frames, BANDWIDTH_STEP) - bytes;
}

/* Takes what a stereo block has more. Returns the first byte of a plain block, or -1. */
static int take_stereo(SpchBlock *block, Bytes *rest)
{
    const int type = take_byte(rest);
    const int64_t size = take_runs(block->layouts, block->frames, 1, rest) ? take_number(rest) : -1;
    block->right_size = (size_t)size;
    return size < 0 || size > OGG_MAX_PACKET || (type & (NOT_A_BLOCK | FORMAT_2)) != FORMAT_2
               ? -1
               : type;
}

size_t spch_get_block_header(SpchBlock *block, Bytes packet)
{
    if (packet.size < 2 || spch_is_ignorable(packet))
        return 0;
    Bytes rest = {packet.bytes + 2, packet.size - 2};
    *block = (SpchBlock){.stereo = packet.bytes[0] == STEREO_BLOCK,
                         .frames = packet.bytes[1],
                         .first_frame = take_number(&rest)};
    if (block->frames > SPCH_MAX_BLOCK_FRAMES || block->first_frame < 0)
        return 0;
    const int type = block->stereo ? take_stereo(block, &rest) : packet.bytes[0];
    block->foreign = type & NOT_A_BLOCK;
    block->version = block->foreign || type & FORMAT_2 ? 2 : 1;
    block->codebooks = block->foreign ? 0 : type & CODEBOOK_BITS;
    block->packed = type & PACKED;
    if (type < 0 || block->codebooks > SPCH_MAX_CODEBOOKS ||
        (block->version > 1 && !block->foreign &&
         !take_runs(block->bandwidths, block->frames, BANDWIDTH_STEP, &rest)))
        return 0;
    return packet.size - rest.size;
}

size_t spch_put_opus(uint8_t *bytes, const SpchOpus *opus)
{
    uint8_t *at =
        put_number(put_le(put_le(bytes, SPCH_OPUS, 1), opus->frames, 1), opus->first_frame);
    for (const Bytes *packet = opus->packets; packet < opus->packets + opus->frames; packet++)
        at = put_bytes(put_number(at, (int64_t)packet->size), packet->bytes, packet->size);
    return at - bytes;
}

bool spch_get_opus(SpchOpus *opus, Bytes packet)
{
    take_byte(&packet);
    const int frames = take_byte(&packet);
    opus->frames = 0;
    opus->first_frame = take_number(&packet);
    if (frames > SPCH_MAX_BLOCK_FRAMES || opus->first_frame < 0)
        return false;
    for (int i = 0; i < frames; i++) {
        const int64_t size = take_number(&packet);
        if (size < 0 || size > SPCH_MAX_OPUS || (uint64_t)size > packet.size)
            return false;
        opus->packets[i] = (Bytes){packet.bytes, (size_t)size};
        packet = (Bytes){packet.bytes + size, packet.size - (size_t)size};
    }
    opus->frames = frames;
    return true;
}

bool spch_is_ignorable(Bytes packet)
{
    return packet.size > 0 && packet.bytes[0] & NOT_A_BLOCK && packet.bytes[0] & IGNORABLE;
}

uint32_t spch_serial(const uint8_t *model_hash)
{
    return (uint32_t)get_le(model_hash, 4);
}
