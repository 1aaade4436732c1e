#include "src/speech/text/sentences.h"

#include <ctype.h>
#include <string.h>
#include <uchar.h>

#include "src/base/words.h"

static bool is_among(uint32_t character, const char32_t *set)
{
    while (*set && *set != character)
        set++;
    return *set;
}

bool is_sentence_mark(uint32_t character)
{
    return is_among(character, U".!?;…。！？；।؟");
}

static bool is_closer(uint32_t character)
{
    return is_among(character, U"\"')]}*_”’»）】》」』");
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

/* Whether the word that `before` ends with takes a stop of its own. A list's number is one. */
static bool ends_with_abbreviation(Text before, Text after)
{
    static const char *const known[] = {"mr",     "mrs",  "ms",  "dr",  "prof", "st",  "mt",  "jr",
                                        "sr",     "vs",   "e.g", "i.e", "u.s",  "u.k", "cf",  "fig",
                                        "approx", "capt", "lt",  "sgt", "gen",  "rev", "jan", "feb",
                                        "aug",    "sept", "oct", "nov", "dec",  NULL};
    size_t start = before.size;
    while (start > 0 &&
           (isalnum((uint8_t)before.start[start - 1]) || before.start[start - 1] == '.'))
        start--;
    char word[8] = "";
    if (before.size - start < sizeof word)
        memcpy(word, before.start + start, before.size - start);
    const bool numbered = text_trimmed((Text){before.start, start}).size == 0 &&
                          strlen(word) <= 2 && isdigit((uint8_t)*word);
    const bool initial = strlen(word) == 1 && isupper((uint8_t)*word) && *word != 'I';
    after = text_trimmed(after);
    /* As in "No. 5" and "at 5 p.m. today". */
    const bool goes_on = after.size > 0 && (strcmp(word, "No") == 0
                                                ? isdigit((uint8_t)*after.start)
                                                : (strchr(word, '.') || strcmp(word, "etc") == 0) &&
                                                      islower((uint8_t)*after.start));
    return goes_on || numbered || initial || word_find(known, word) >= 0;
}

/* A line break ends a sentence before an empty line, a heading or a list's item, and after a
 * heading. */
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
    return item || (after.size > 0 && strchr("\n#|", *after.start)) ||
           (last.size > 0 && *last.start == '#');
}

size_t sentence_size(Text text, bool complete)
{
    uint32_t mark = 0, character;
    for (size_t at = 0, size; at < text.size && at <= MAX_SENTENCE; at += size) {
        const Text before = {text.start, at};
        size = utf8_decode(text_from(text, at), &character);
        if (is_sentence_mark(character))
            mark = character == '.' && ends_with_abbreviation(before, text_from(text, at + 1))
                       ? 0
                       : character;
        else if ((mark && (is_space(character) || (is_wide(mark) && !is_closer(character)))) ||
                 (character == '\n' && text_trimmed(before).size > 0 &&
                  breaks_at_line(before, text_from(text, at + 1))))
            return at;
        else if (!is_closer(character))
            mark = 0;
    }
    return text.size > MAX_SENTENCE ? best_cut(text, MAX_SENTENCE) : complete ? text.size : 0;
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
