#include "models/base/utf8.h"

#include <ctype.h>

Text text_trimmed(Text text)
{
    while (text.size > 0 && isspace((uint8_t)*text.start))
        text = text_from(text, 1);
    while (text.size > 0 && isspace((uint8_t)text.start[text.size - 1]))
        text.size--;
    return text;
}

int utf8_size(char first)
{
    const uint8_t byte = (uint8_t)first;
    return byte < 0xC0 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

static int size_of(uint32_t character)
{
    return character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
}

int utf8_decode(Text text, uint32_t *character)
{
    const int size = text.size ? utf8_size(text.start[0]) : 1;
    *character = 0;
    if ((size_t)size > text.size)
        return 0;
    uint32_t value = (uint8_t)text.start[0] & (size == 1 ? 0xFF : 0xFF >> size);
    for (int i = 1; i < size; i++) {
        if (((uint8_t)text.start[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | ((uint8_t)text.start[i] & 0x3F);
    }
    *character = value;
    const bool surrogate = value >= 0xD800 && value < 0xE000;
    return size_of(value) == size && value <= 0x10FFFF && !surrogate ? size : 0;
}

int utf8_encode(char *out, uint32_t character)
{
    const int size = size_of(character);
    for (int i = size - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3F));
    out[0] = (char)(size == 1 ? character : 0xFF00 >> size | character);
    return size;
}

size_t utf8_valid_size(Text text)
{
    size_t valid = 0;
    uint32_t character;
    for (int size; (size = utf8_decode(text_from(text, valid), &character)) > 0;)
        valid += size;
    return valid;
}

size_t utf8_count(Text text)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += utf8_size(text.start[at]))
        count++;
    return count;
}
