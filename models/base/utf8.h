/* UTF-8, a character at a time. */
#ifndef MODELS_BASE_UTF8_H
#define MODELS_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

/* Bytes that need not end with a zero. */
typedef struct {
    const char *start;
    size_t size;
} Text;

/* The size that a character's first byte announces. */
int utf8_size(char first);
/* Returns the size of the first character, or 0 if it is cut short or no valid UTF-8. */
int utf8_decode(Text text, uint32_t *character);
/* Returns the size, which is at most 4. */
int utf8_encode(char *out, uint32_t character);
/* The size of the longest valid start. */
size_t utf8_valid_size(Text text);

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

#endif
