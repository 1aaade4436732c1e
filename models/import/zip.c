#include "models/import/zip.h"

#include <string.h>

#include "dsp/bytes.h"

#define IN_ZIP64 UINT32_MAX

enum {
    END_SIZE = 22,
    LOCATOR_SIZE = 20,
    END64_SIZE = 56,
    ENTRY_SIZE = 46,
    LOCAL_SIZE = 30,
    MAX_COMMENT = 0xFFFF,
    MAX_MEMBERS = 1 << 13,
};

/* Returns NULL unless `size` bytes that start with `magic` lie at `offset`. */
static const uint8_t *record_at(Mapping file, uint64_t offset, uint64_t size, const char *magic)
{
    const bool inside = offset <= file.size && size <= file.size - offset;
    return inside && memcmp(file.bytes + offset, magic, strlen(magic)) == 0 ? file.bytes + offset
                                                                            : NULL;
}

int zip_open(Zip *zip, Mapping file, Error *error)
{
    if (!record_at(file, 0, LOCAL_SIZE, "PK\3\4"))
        return FAIL(error, "not a zip archive, as PyTorch has written since version 1.6");
    const uint8_t *end = NULL;
    for (size_t back = END_SIZE; !end && back <= END_SIZE + MAX_COMMENT && back <= file.size;
         back++)
        end = record_at(file, file.size - back, END_SIZE, "PK\5\6");
    if (!end)
        return FAIL(error, "the archive is cut short: its directory is missing");
    const uint8_t *locator =
        record_at(file, (uint64_t)(end - file.bytes) - LOCATOR_SIZE, LOCATOR_SIZE, "PK\6\7");
    const uint8_t *end64 =
        locator ? record_at(file, get_le(locator + 8, 8), END64_SIZE, "PK\6\6") : NULL;
    *zip = end64 ? (Zip){file, get_le(end64 + 48, 8), get_le(end64 + 32, 8)}
                 : (Zip){file, get_le(end + 16, 4), get_le(end + 10, 2)};
    return zip->members > MAX_MEMBERS
               ? FAIL(error, "the archive has more than %d members", MAX_MEMBERS)
               : 0;
}

/* Reads the size, compressed size and offset, each from the zip64 field if it overflowed. */
static void read_extent(uint64_t extent[3], const uint8_t *entry)
{
    static const int places[3] = {24, 20, 42};
    const uint8_t *extra = entry + ENTRY_SIZE + get_le(entry + 28, 2);
    size_t at = 0, size = get_le(entry + 30, 2);
    while (at + 4 <= size && get_le(extra + at, 2) != 1)
        at += 4 + get_le(extra + at + 2, 2);
    at += 4;
    for (int i = 0; i < 3; i++) {
        extent[i] = get_le(entry + places[i], 4);
        if (extent[i] == IN_ZIP64 && at + 8 <= size) {
            extent[i] = get_le(extra + at, 8);
            at += 8;
        }
    }
}

static int read_member(const Zip *zip, const uint8_t *entry, const char *name, Mapping *member,
                       Error *error)
{
    uint64_t extent[3];
    read_extent(extent, entry);
    if (get_le(entry + 10, 2) != 0)
        return FAIL(error, "%s is compressed, which PyTorch never does", name);
    const uint8_t *local = record_at(zip->file, extent[2], LOCAL_SIZE, "PK\3\4");
    const uint64_t start =
        local ? extent[2] + LOCAL_SIZE + get_le(local + 26, 2) + get_le(local + 28, 2) : UINT64_MAX;
    *member = (Mapping){record_at(zip->file, start, extent[0], ""), extent[0]};
    return member->bytes ? 0 : FAIL(error, "%s lies outside the archive", name);
}

int zip_find(const Zip *zip, const char *name, Mapping *member, Error *error)
{
    const size_t wanted = strlen(name);
    for (size_t i = 0, at = zip->directory, size; i < zip->members; i++, at += size) {
        const uint8_t *entry = record_at(zip->file, at, ENTRY_SIZE, "PK\1\2");
        const size_t length = entry ? get_le(entry + 28, 2) : 0;
        size = entry ? ENTRY_SIZE + length + get_le(entry + 30, 2) + get_le(entry + 32, 2) : 0;
        if (!entry || !record_at(zip->file, at, size, ""))
            return FAIL(error, "the archive's directory is damaged");
        const uint8_t *path = entry + ENTRY_SIZE;
        if (length > wanted && memcmp(path + length - wanted, name, wanted) == 0 &&
            memchr(path, '/', length) == path + length - wanted - 1)
            return read_member(zip, entry, name, member, error);
    }
    return FAIL(error, "%s is missing from the archive", name);
}
