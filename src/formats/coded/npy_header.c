#include "src/formats/coded/npy_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/bytes.h"

enum { MAX_TEXT = 10000, VERSION_AT = 6 };

/* Returns the value of a key in the header's Python dictionary, or "". */
static const char *value_of(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " \t") : "";
}

static bool parse_type(NpyHeader *header, const char *text)
{
    if (strnlen(text, 3) < 3 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]))
        return false;
    const long size = strtol(text + 3, NULL, 10);
    header->big_endian = text[1] == '>';
    header->kind = text[2];
    header->item_size = size >= 0 && size <= 64 ? (int)size : 0;
    return true;
}

static bool parse_shape(NpyHeader *header, const char *text)
{
    if (*text++ != '(')
        return false;
    for (header->dimensions = 0; *(text += strspn(text, " ,L")) != ')'; header->dimensions++) {
        char *end;
        const long long length = strtoll(text, &end, 10);
        if (end == text || length < 0 || length > 1LL << 48 ||
            header->dimensions == NPY_MAX_DIMENSIONS)
            return false;
        header->shape[header->dimensions] = length;
        text = end;
    }
    return true;
}

int npy_read_header(NpyHeader *header, Input *input)
{
    uint8_t start[VERSION_AT + 2] = {0}, length[4] = {0};
    input_read(input, start, sizeof start);
    if (start[VERSION_AT] > 3)
        return INPUT_FAIL(input, "the npy format version %d is newer than this program reads",
                          start[VERSION_AT]);
    input_read(input, length, start[VERSION_AT] == 1 ? 2 : 4);
    const size_t size = get_le(length, 4);
    char text[MAX_TEXT + 1] = "";
    if (size > MAX_TEXT || input_read(input, text, size) < size ||
        !parse_shape(header, value_of(text, "shape")))
        return INPUT_FAIL(input, "the npy header is damaged or truncated");
    if (!parse_type(header, value_of(text, "descr")))
        return INPUT_FAIL(input, "the npy array does not hold plain numbers");
    header->fortran_order = *value_of(text, "fortran_order") == 'T';
    return 0;
}

int64_t npy_integer(const NpyHeader *header, const uint8_t *item)
{
    const int size = header->item_size;
    const bool negative = header->kind == 'i' && item[header->big_endian ? 0 : size - 1] >= 0x80;
    uint64_t value = negative ? UINT64_MAX : 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | item[header->big_endian ? i : size - 1 - i];
    return (int64_t)value;
}

void npy_build_header(uint8_t bytes[NPY_WRITTEN_SIZE], const char *type, int64_t rows, int columns)
{
    char *text = (char *)put_le(mempcpy(bytes, NPY_MAGIC "\1", 8), NPY_WRITTEN_SIZE - 10, 2);
    const int length =
        snprintf(text, NPY_WRITTEN_SIZE - 10,
                 "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRId64 ", %d), }", type,
                 rows, columns);
    memset(text + length, ' ', NPY_WRITTEN_SIZE - 10 - length);
    bytes[NPY_WRITTEN_SIZE - 1] = '\n';
}
