#include "src/container/tags.h"

enum { SIZE_BYTES = 4 };

void tags_clear(Tags *tags)
{
    memset(tags, 0, offsetof(Tags, text));
}

static char capital(char letter)
{
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

static bool same_key(Text a, Text b)
{
    for (size_t i = 0; a.size == b.size && i < a.size; i++)
        if (capital(a.start[i]) != capital(b.start[i]))
            return false;
    return a.size == b.size;
}

bool tags_key_is_valid(Text key)
{
    for (size_t i = 0; i < key.size; i++)
        if (key.start[i] < ' ' || key.start[i] > '}' || key.start[i] == '=')
            return false;
    return key.size > 0;
}

static bool is_control(uint32_t character)
{
    return character < ' ' ? character != '\t' && character != '\n' && character != '\r'
                           : character >= 0x7F && character < 0xA0;
}

/* Windows-1252 is Latin-1 with letters and punctuation in place of the upper controls. */
static uint32_t from_windows_1252(uint8_t byte)
{
    static const uint16_t upper[] = {0x20AC, ' ',    0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                     0x2C6,  0x2030, 0x160,  0x2039, 0x152,  ' ',    0x17D,  ' ',
                                     ' ',    0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                     0x2DC,  0x2122, 0x161,  0x203A, 0x153,  ' ',    0x17E,  0x178};
    return byte >= 0x80 && byte < 0xA0 ? upper[byte - 0x80] : byte;
}

/* Returns the size. With NULL for `out` it only measures. */
static size_t put_value(char *out, Text value)
{
    const bool is_utf8 = utf8_valid_size(value) == value.size;
    size_t size = 0;
    while (value.size > 0) {
        uint32_t character = from_windows_1252((uint8_t)value.start[0]);
        value = text_from(value, is_utf8 ? utf8_decode(value, &character) : 1);
        char unused[4];
        size += utf8_encode(out ? out + size : unused, is_control(character) ? ' ' : character);
    }
    return size;
}

bool tags_add(Tags *tags, Text key, Text value)
{
    if (same_key(key, text_of(PICTURE_KEY)) || same_key(key, text_of("COVERART"))) {
        tags->lost_picture = true;
        return false;
    }
    if (!tags_key_is_valid(key)) {
        tags->damaged = true;
        return false;
    }
    const size_t packed = tags->size + tags->count * (SIZE_BYTES - 1) + SIZE_BYTES + key.size + 1;
    if (value.size > MAX_TAG_BYTES || packed + put_value(NULL, value) > MAX_TAG_BYTES) {
        tags->overflowed = true;
        return false;
    }
    for (size_t i = 0; i < key.size; i++)
        tags->text[tags->size++] = capital(key.start[i]);
    tags->text[tags->size++] = '=';
    tags->size += put_value(tags->text + tags->size, value);
    tags->text[tags->size++] = '\0';
    tags->count++;
    return true;
}

bool tags_add_pair(Tags *tags, Text pair)
{
    const char *equals = pair.size ? memchr(pair.start, '=', pair.size) : NULL;
    const Text key = {pair.start, equals ? (size_t)(equals - pair.start) : 0};
    return tags_add(tags, key, equals ? text_from(pair, key.size + 1) : pair);
}

const char *tags_next(const Tags *tags, const char *previous)
{
    if (!tags)
        return NULL;
    const char *next = previous ? previous + strlen(previous) + 1 : tags->text;
    return next < tags->text + tags->size ? next : NULL;
}

const char *tags_find(const Tags *tags, Text key)
{
    for (const char *tag = NULL; (tag = tags_next(tags, tag));)
        if (same_key(tag_key(tag), key))
            return tag_value(tag);
    return NULL;
}

size_t tags_pack(uint8_t bytes[MAX_PACKED_TAGS], const Tags *tags)
{
    uint8_t *at = put_le(put_le(bytes, 0, SIZE_BYTES), tags ? tags->count : 0, SIZE_BYTES);
    for (const char *tag = NULL; (tag = tags_next(tags, tag));)
        at = put_bytes(put_le(at, strlen(tag), SIZE_BYTES), tag, strlen(tag));
    return at - bytes;
}

static bool take_text(Text *text, Bytes *rest)
{
    if (rest->size < SIZE_BYTES || get_le(rest->bytes, SIZE_BYTES) > rest->size - SIZE_BYTES)
        return false;
    *text = (Text){(const char *)rest->bytes + SIZE_BYTES, get_le(rest->bytes, SIZE_BYTES)};
    *rest = (Bytes){rest->bytes + SIZE_BYTES + text->size, rest->size - SIZE_BYTES - text->size};
    return true;
}

Text tags_unpack(Tags *tags, Bytes bytes)
{
    const Text key = text_of(PICTURE_KEY "=");
    Text text, picture = {0};
    uint64_t left = 1;
    if (take_text(&text, &bytes) && bytes.size >= SIZE_BYTES) {
        left = get_le(bytes.bytes, SIZE_BYTES);
        bytes = (Bytes){bytes.bytes + SIZE_BYTES, bytes.size - SIZE_BYTES};
        for (; left > 0 && take_text(&text, &bytes); left--)
            if (!picture.size && text.size > key.size &&
                same_key((Text){text.start, key.size}, key))
                picture = text_from(text, key.size);
            else
                tags_add_pair(tags, text);
    }
    tags->damaged |= left > 0;
    return picture;
}
