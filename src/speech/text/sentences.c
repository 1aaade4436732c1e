#include "src/speech/text/sentences.h"

#include <ctype.h>
#include <string.h>
#include <uchar.h>

#include "src/speech/text/stops.h"

static bool is_among(uint32_t character, const char32_t *set)
{
    while (*set && *set != character)
        set++;
    return *set;
}

bool is_sentence_mark(uint32_t character)
{
    return is_among(character, U".!?;…。！？；।॥؟۔։።။។");
}

static bool is_closer(uint32_t character)
{
    return is_among(character, U"\"')]}*_”’“‘»«）】》」』");
}

bool is_cjk(uint32_t character)
{
    return (character >= 0x3040 && character <= 0x30FF) ||
           (character >= 0x3400 && character <= 0x9FFF) ||
           (character >= 0xAC00 && character <= 0xD7AF);
}

/* Scripts without spaces have marks that need none after them. */
static bool is_wide(uint32_t mark)
{
    return mark >= 0x3000;
}

static bool is_space(uint32_t character)
{
    return is_among(character, U" \t\r\n");
}

static bool starts_with_box(Text text)
{
    uint32_t first;
    return utf8_decode(text, &first) > 0 && first >= 0x2500 && first <= 0x257F;
}

/* A sentence ends before an empty line, a heading, a list's item or a row, and after a heading. */
static bool breaks_at_line(Text before, Text after)
{
    const char *line = memrchr(before.start, '\n', before.size);
    const Text last = text_trimmed(text_from(before, line ? line - before.start : 0));
    while (after.size > 0 && strchr(" \t\r", *after.start))
        after = text_from(after, 1);
    size_t digits = 0;
    while (digits < after.size && isdigit((uint8_t)after.start[digits]))
        digits++;
    const bool item = digits + 1 < after.size && after.start[digits + 1] == ' ' &&
                      strchr(digits ? ".)" : "-*+>", after.start[digits]);
    return item || (after.size > 0 && strchr("\n#|", *after.start)) || starts_with_box(after) ||
           (last.size > 0 && *last.start == '#');
}

/* As in "&amp;". */
static bool ends_entity(Text before)
{
    size_t at = before.size;
    while (at > 0 && (isalnum((uint8_t)before.start[at - 1]) || before.start[at - 1] == '#'))
        at--;
    return at > 0 && before.size - at >= 2 && before.start[at - 1] == '&';
}

static StopVerdict judge_mark(const StopRules *rules, Text text, size_t at)
{
    const Text before = {text.start, at};
    if (text.start[at] == '.')
        return judge_stop(rules, before, text_from(text, at + 1));
    return text.start[at] == ';' && ends_entity(before) ? STOP_GOES_ON : STOP_ENDS;
}

size_t sentence_size(Text text, bool complete)
{
    return sentence_size_in(stop_rules("en"), text, complete);
}

size_t sentence_size_in(const StopRules *rules, Text text, bool complete)
{
    uint32_t mark = 0, character;
    for (size_t at = 0, size; at < text.size && at <= MAX_SENTENCE; at += size) {
        const Text before = {text.start, at};
        size = utf8_decode(text_from(text, at), &character);
        if (is_sentence_mark(character))
            mark = judge_mark(rules, text, at) == STOP_ENDS ? character : 0;
        else if ((mark && (is_space(character) || (is_wide(mark) && !is_closer(character)))) ||
                 (character == '\n' && text_trimmed(before).size > 0 &&
                  breaks_at_line(before, text_from(text, at + 1))))
            return at;
        else if (!is_closer(character))
            mark = 0;
    }
    return text.size > MAX_SENTENCE ? best_cut(text, MAX_SENTENCE) : complete ? text.size : 0;
}

/* Drops the last character, and returns it, or 0. */
static uint32_t take_last(Text *text)
{
    uint32_t character;
    for (const size_t end = text->size; text->size > 0;) {
        text->size--;
        if (utf8_decode((Text){text->start + text->size, end - text->size}, &character) > 0)
            return character;
    }
    return 0;
}

static uint32_t take_last_mark(Text *text)
{
    uint32_t last;
    while ((last = take_last(text)) && (is_closer(last) || is_space(last)))
        continue;
    return last;
}

SentenceEnding sentence_ending(const StopRules *rules, Text text)
{
    Text before = text;
    const uint32_t mark = take_last_mark(&before);
    if (!is_sentence_mark(mark))
        return mark && text.start[text.size - 1] == '\n' ? SENTENCE_MAY_END : SENTENCE_OPEN;
    const StopVerdict verdict = judge_mark(rules, text, before.size);
    if (verdict == STOP_GOES_ON)
        return SENTENCE_OPEN;
    const uint32_t previous = take_last(&before);
    const bool decimal = text.start[text.size - 1] == '.' && previous >= '0' && previous <= '9';
    /* Where any short word may be an abbreviation, few are. */
    return decimal || (verdict == STOP_UNDECIDED && rules->trailing) ? SENTENCE_MAY_END
                                                                     : SENTENCE_ENDED;
}

static bool ends_with_address(Text text)
{
    size_t start = text.size;
    while (start > 0 && !is_space((uint8_t)text.start[start - 1]))
        start--;
    const Text word = text_from(text, start);
    return memmem(word.start, word.size, "://", 3) || memmem(word.start, word.size, "www", 3) ||
           memchr(word.start, '@', word.size);
}

bool lacks_space(Text before, Text after)
{
    uint32_t first, second = 0;
    const int size = utf8_decode(after, &first);
    if (size == 0 || before.size == 0 || is_space((uint8_t)before.start[before.size - 1]) ||
        ends_with_address(before))
        return false;
    utf8_decode(text_from(after, size), &second);
    const uint32_t mark = take_last_mark(&before), previous = take_last(&before);
    if (!is_sentence_mark(mark) && mark != ':')
        return false;
    if (first >= '0' && first <= '9')
        return mark != ':' && is_lower_case(previous);
    return (is_upper_case(first) || is_among(first, U"¿¡")) &&
           (!is_upper_case(previous) || is_lower_case(second)); /* not "ASP." and "NET" */
}

static bool ends_clause(uint32_t mark, uint32_t next)
{
    return is_among(mark, U",:，、：،—") && (is_space(next) || is_wide(mark));
}

size_t clause_size(Text text)
{
    uint32_t previous = 0, character;
    bool spaced = false;
    for (size_t at = 0, size;
         at <= MAX_SENTENCE && (size = utf8_decode(text_from(text, at), &character)) > 0;
         at += size) {
        if (ends_clause(previous, character) && (spaced || is_wide(previous)))
            return at;
        spaced |= is_space(character) && previous && !is_space(previous);
        previous = character;
    }
    return 0;
}

size_t best_cut(Text text, size_t limit)
{
    size_t clause = 0, space = 0, at = 0;
    uint32_t previous = 0, character;
    for (size_t size; (size = utf8_decode(text_from(text, at), &character)) > 0; at += size) {
        if (ends_clause(previous, character) ||
            (is_sentence_mark(previous) && (is_space(character) || is_wide(previous))))
            clause = at;
        if (is_space(character))
            space = at;
        if (at > 0 && at + size > limit)
            return clause > limit / 3 ? clause : space > 0 ? space : at;
        previous = character;
    }
    return at;
}
