#include "src/servers/dispatcher/ssml.h"

#include <stdlib.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"

/* Returns the size of the entity at `at`, or 0 if there is none. */
static size_t decode_entity(const char *at, uint32_t *character)
{
    static const char *const names[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *character = (uint8_t) "<>&\"'"[i];
        if (has_prefix(at, names[i]))
            return strlen(names[i]);
    }
    if (!has_prefix(at, "&#"))
        return 0;
    char *end;
    const unsigned long number =
        at[2] == 'x' ? strtoul(at + 3, &end, 16) : strtoul(at + 2, &end, 10);
    const bool valid = number > 0 && number <= 0x10FFFF && (number < 0xD800 || number > 0xDFFF);
    *character = (uint32_t)number;
    return valid && *end == ';' ? (size_t)(end + 1 - at) : 0;
}

/* The value of a tag's first attribute. */
static Text value_in(Text tag)
{
    const char *end = tag.start + tag.size, *quote = tag.start + strcspn(tag.start, "\"'>");
    const char *closing = quote < end ? memchr(quote + 1, *quote, end - quote - 1) : NULL;
    return closing ? (Text){quote + 1, closing - quote - 1} : text_of("");
}

bool ssml_parse(MarkedText *result, const char *ssml)
{
    char *out = result->text = malloc(strlen(ssml) + 1);
    Mark *mark = result->marks = calloc(strlen(ssml) / strlen("<mark") + 1, sizeof *mark);
    if (!out || !mark)
        return false;
    for (size_t size; *ssml; ssml += size) {
        uint32_t character;
        if (*ssml == '<') {
            const Text tag = {ssml + 1, strcspn(ssml + 1, ">")};
            const size_t slash = *tag.start == '/';
            const Text name = {tag.start, slash + strcspn(tag.start + slash, " />")};
            size = 1 + tag.size + (tag.start[tag.size] == '>');
            if (text_is(name, "mark") && !memchr(tag.start, '\n', tag.size))
                *mark++ = (Mark){out - result->text, value_in(tag)};
            else if (has_word("break /p /s", name))
                out = stpcpy(out, "\n\n");
        } else if ((size = decode_entity(ssml, &character)) > 0) {
            out += utf8_encode(out, character);
        } else {
            *out++ = *ssml;
            size = 1;
        }
    }
    *out = '\0';
    mark->offset = SIZE_MAX;
    return true;
}
