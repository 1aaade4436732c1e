#include "src/speech/text/stops.h"

#include <ctype.h>

enum { SHORT_WORD = 3 };

/* With any stops inside it, and without the backslash of Markdown's "1\.". */
static Text last_word(Text text)
{
    text.size -= text.size > 0 && text.start[text.size - 1] == '\\';
    size_t start = text.size;
    for (size_t at = text.size; at-- > 0;) {
        uint32_t character;
        if (utf8_decode(text_from(text, at), &character) == 0)
            continue; /* inside a character */
        if (!(is_letter(character) && character < 0x3000) && character != '.' &&
            !isdigit((uint8_t)text.start[at]))
            break;
        start = at;
    }
    return text_from(text, start);
}

static bool consists_of(Text word, const char *set)
{
    size_t size = 0;
    while (size < word.size && strchr(set, word.start[size]))
        size++;
    return size > 0 && size == word.size;
}

static size_t count_characters(Text text)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += utf8_size(text.start[at]))
        count++;
    return count;
}

/* Also a line break in the middle of a paragraph. */
static Text skip_blanks(Text text)
{
    for (bool wrapped = false; text.size > 0; text = text_from(text, 1)) {
        if (*text.start == '\n' && !wrapped && text.size > 1)
            wrapped = true;
        else if (!strchr(" \t\r", *text.start))
            break;
    }
    return text;
}

typedef enum { GOES_ON_IN_DIGITS = 1, GOES_ON_IN_LOWER_CASE = 2 } Continuation;

static StopVerdict judge_by_next(Text after, unsigned continuations)
{
    uint32_t next;
    after = skip_blanks(after);
    if (utf8_decode(after, &next) == 0)
        return STOP_UNDECIDED;
    return (continuations & GOES_ON_IN_DIGITS && isdigit((uint8_t)*after.start)) ||
                   (continuations & GOES_ON_IN_LOWER_CASE && is_lower_case(next))
               ? STOP_GOES_ON
               : STOP_ENDS;
}

/* "am 3. Oktober" goes on, and "Er wurde 20. Dann" does not. */
static StopVerdict judge_ordinal(const StopRules *rules, Text after)
{
    const StopVerdict verdict = judge_by_next(after, GOES_ON_IN_DIGITS | GOES_ON_IN_LOWER_CASE);
    if (verdict != STOP_ENDS || !rules->openers)
        return verdict;
    after = skip_blanks(after);
    size_t size = 0;
    uint32_t character;
    for (int step; (step = utf8_decode(text_from(after, size), &character)) > 0; size += step)
        if (!is_letter(character))
            return size == 0 || is_listed(rules->openers, (Text){after.start, size}) ? STOP_ENDS
                                                                                     : STOP_GOES_ON;
    return STOP_UNDECIDED;
}

static StopVerdict judge_number(const StopRules *rules, Text number, Text after)
{
    const bool year = number.size == 4 && consists_of(number, "0123456789");
    return !rules->ordinals ? STOP_ENDS
           : year           ? judge_by_next(after, GOES_ON_IN_LOWER_CASE)
                            : judge_ordinal(rules, after);
}

/* The first half of "z. B." or "т. е." goes on, but not the end of "gibt's." or "il y a.". */
static StopVerdict judge_letter(Text after)
{
    const Text next = skip_blanks(after);
    const size_t size = next.size > 0 ? utf8_size(*next.start) : 0;
    if (next.size == size)
        return size > 0 && *next.start == '\n' ? STOP_ENDS : STOP_UNDECIDED;
    return next.start[size] == '.'
               ? STOP_GOES_ON
               : judge_by_next(after, GOES_ON_IN_DIGITS | GOES_ON_IN_LOWER_CASE);
}

StopVerdict judge_stop(const StopRules *rules, Text before, Text after)
{
    const Text word = last_word(before);
    const bool english = rules->codes && strcmp(rules->codes, "en") == 0;
    const size_t length = count_characters(word);
    uint32_t first;
    if (utf8_decode(word, &first) == 0)
        return STOP_ENDS;
    const bool number = consists_of(word, "0123456789.");
    const bool list_item = isdigit((uint8_t)*word.start) && length <= 2 &&
                           text_trimmed((Text){before.start, word.start - before.start}).size == 0;
    const bool initial = length == 1 && is_upper_case(first) && !(english && first == 'I');
    if (list_item || initial || is_listed(rules->leading, word))
        return STOP_GOES_ON;
    if (number && word.start[word.size - 1] == '.')
        return judge_by_next(after, GOES_ON_IN_LOWER_CASE); /* an ellipsis */
    if (number || consists_of(word, "IVX"))
        return judge_number(rules, word, after);
    if (english && first == 'N' && is_listed("no", word))
        return judge_by_next(after, GOES_ON_IN_DIGITS);
    if (!english && length == 1 && is_lower_case(first))
        return judge_letter(after);
    const bool abbreviation =
        memchr(word.start, '.', word.size) ||
        (rules->trailing ? is_listed(rules->trailing, word) : length <= SHORT_WORD);
    return abbreviation
               ? judge_by_next(after, GOES_ON_IN_LOWER_CASE | (english ? 0 : GOES_ON_IN_DIGITS))
               : STOP_ENDS;
}
