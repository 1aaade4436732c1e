/* UTF-8, a character at a time. */
#ifndef MODELS_BASE_UTF8_H
#define MODELS_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

/* A string slice, which need not end with a zero byte. */
typedef struct {
    const char *start;
    size_t size;
} Text;

/* The length of a character in bytes, from its first byte. */
int utf8_size(char first);
/* Returns the length of the first character, or 0 if it is truncated or invalid. */
int utf8_decode(Text text, uint32_t *character);
/* Returns the size, which is at most 4. */
int utf8_encode(char *out, uint32_t character);
/* The length of the longest prefix that is valid UTF-8. */
size_t utf8_valid_size(Text text);
/* The number of characters. */
size_t utf8_count(Text text);

static inline Text text_of(const char *string)
{
    return (Text){string, strlen(string)};
}

/* Without ASCII white space at either end. */
Text text_trimmed(Text text);

static inline Text text_from(Text text, size_t offset)
{
    return (Text){text.start + offset, text.size - offset};
}

static inline bool text_starts_with(Text text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

/* False if `text` has a NULL start. */
static inline bool text_is(Text text, const char *word)
{
    return text.start && text.size == strlen(word) && memcmp(text.start, word, text.size) == 0;
}

#endif
