#include "src/speech/text/escapes.h"

enum { BELL = 0x07, ESCAPE = 0x1B };

static bool is_one_of(uint8_t byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* A byte that cannot go on a sequence is text, so that a broken sequence swallows no words. */
static bool can_follow(EscapeState state, uint8_t byte)
{
    return byte == ESCAPE ||
           (state == ESCAPE_STRING
                ? byte != '\n'
                : state != ESCAPE_NONE && byte >= ' ' + (state == ESCAPE_BEGUN) && byte <= '~');
}

static EscapeState state_after(EscapeState state, uint8_t byte)
{
    if (byte == ESCAPE)
        return ESCAPE_BEGUN;
    if (state == ESCAPE_STRING)
        return byte == BELL ? ESCAPE_NONE : state;
    if (state == ESCAPE_CSI)
        return byte < '@' ? state : ESCAPE_NONE;
    if (state == ESCAPE_BEGUN && is_one_of(byte, "[]PX^_"))
        return byte == '[' ? ESCAPE_CSI : ESCAPE_STRING;
    return byte < '0' ? ESCAPE_INTERMEDIATE : ESCAPE_NONE;
}

Text escapes_skip(EscapeState *state, Text *text)
{
    const char *start = text->start;
    if (!can_follow(*state, *start)) {
        const char *next = memchr(start, ESCAPE, text->size);
        const size_t size = next ? (size_t)(next - start) : text->size;
        *state = ESCAPE_NONE;
        *text = text_from(*text, size);
        return (Text){start, size};
    }
    const bool moves_cursor = *state == ESCAPE_CSI && is_one_of(*start, "ABCEFGHIdf");
    *state = state_after(*state, *start);
    *text = text_from(*text, 1);
    return text_of(moves_cursor ? " " : "");
}
