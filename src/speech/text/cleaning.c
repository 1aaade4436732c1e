#define PCRE2_CODE_UNIT_WIDTH 8

#include "src/speech/text/cleaning.h"

#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/words.h"

/* Drawing characters and emoji that say something. */
#define MEANINGFUL "(?![✓✔✅☑✗✘✕❌❎☒⚠★⭐☆➕➖✖➗➡➔➜⬅⬆⬇↔©®™♀♂]|[▲▼]\\h?\\d)"

/* In order. None makes the text longer. */
static const struct {
    const char *pattern, *replacement;
} cleaning_rules[] = {
    /* A terminal's 8-bit sequences, and the overstriking of manual pages. */
    {"\\x{9B}[ -?]*[@-~]|\\x{9D}[^\\x{9C}\\a]*[\\x{9C}\\a]|.\\x08", ""},
    /* Markdown's escapes and hard breaks. Later rules then clean the unescaped characters. */
    {"(\\\\\\\\(?=\\w))|\\\\([!-/:-@[-`{-~])|\\\\(?=\\r?\\n)", "$1$2"},
    {"&(?:nbsp|ensp|emsp|thinsp|#32|#160|#x20|#x[aA]0);", " "},
    {"&(?:apos|[lr]squo|#0?39|#x27|#821[67]);", "'"},
    {"&(?:quot|[lr]dquo|#0?34|#x22|#822[01]);", "\""},
    {"&(?:[mn]dash|#821[12]);", "—"},
    {"&hellip;", "…"},
    {"&minus;|&#8722;", "−"},
    {"&deg;|&#176;", "°"},
    {"&times;", "×"},
    {"&euro;", "€"},
    {"&pound;", "£"},
    {"&le;", "≤"},
    {"&ge;", "≥"},
    {"&ne;", "≠"},
    {"&lt;", "<"},
    {"&gt;", ">"},
    {"&amp;", "&"},
    /* Bullets, boxes, blocks, shapes, ticks, Braille spinners and the icons of private fonts. */
    {"(?:" MEANINGFUL
     "[•‣⁃\\x{239B}-\\x{23BF}\\x{2500}-\\x{25FF}\\x{2610}-\\x{2612}\\x{2700}-\\x{2775}"
     "\\x{2794}-\\x{27BF}\\x{2800}-\\x{28FF}\\x{2B12}-\\x{2B2F}\\x{1FB00}-\\x{1FBEF}\\p{Co}])+",
     " "},
    /* Code fences, horizontal rules and a table's dashes. */
    {"^\\h*(?:```|~~~)\\w*|^[\\h|:]*[-*_=]{3}[-*_=\\h|:\\r]*$", ""},
    /* Headings, quotes and bullets. */
    {"^\\h*(?:(?:#{1,6}|[-*+•])\\h+|>(?!=|\\h?\\$?\\d++(?!\\.\\h))\\h*)+(?:\\[ \\]\\h)?", ""},
    {"^\\[[xX]\\](?=\\h)", "✓"},
    /* A link keeps its text, even when a sentence ends inside it. */
    {"!?\\[(?=[^]]*\\]\\()|\\]\\([^\\s()]*(?:\\([^\\s()]*\\)[^\\s()]*)*(?:\\h\"[^\"]*\")?\\)", ""},
    {"<(https?://[^\\s>]+)>", "$1"},
    /* Emphasis and code, but neither "2 * 3" nor snake_case. */
    {"`+|~~|(?<![\\w*)])\\*+(?=[^\\s*])(?!\\.\\w)|(?<=[^\\s*])\\*+(?![\\w*(])|(?<![\\w/"
     "])_+(?=\\S)|(?<=[^\\s_])_+(?![\\w/])",
     ""},
    /* Boxes, branches and bars in ASCII. */
    {"(?<![-+=#~_])[-+=#~_]{4,}+>?|[|+]--+(?= )|^\\h*--+(?= )", " "},
    /* The bars of a table's row. */
    {"(?:^\\h*|\\G(?<=\\|)([^|\\n]*))\\|", "$1 "},
    /* Brackets, since espeak-ng reads [[...]] as phonemes. */
    {"[][]|<br\\h*/?>", " "},
    {"(?:" MEANINGFUL
     "[\\p{Extended_Pictographic}\\x{1F1E6}-\\x{1F1FF}\\x{1F3FB}-\\x{1F3FF}]\\x{200D}?)+",
     " "},
    {"[\\x{FE00}-\\x{FE0F}\\x{20E3}\\x{E0020}-\\x{E007F}\\x{FEFF}\\x{200B}\\x{AD}]", ""},
    {"[\\s\\p{Cc}]+", " "},
    {" (?=[.,!?](?: |$))", ""},
    /* Marks alone say nothing, unless they are a symbol or two. */
    {"^(?!\\h*(?:!=|[\\p{Sm}\\p{Sc}%&@✓✔✅✗✘❌⚠]{1,2})\\h*$)[^\\p{L}\\p{N}]*$", ""},
};

struct Cleaner {
    pcre2_code *patterns[COUNT_OF(cleaning_rules)];
    KnownWords known;
    char texts[2][2 * MAX_SENTENCE + 1];
};

Cleaner *cleaner_create(KnownWords known)
{
    Cleaner *cleaner = calloc(1, sizeof *cleaner);
    if (cleaner)
        cleaner->known = known;
    for (size_t i = 0; cleaner && i < COUNT_OF(cleaning_rules); i++) {
        cleaner->patterns[i] =
            pcre2_compile((PCRE2_SPTR)cleaning_rules[i].pattern, PCRE2_ZERO_TERMINATED,
                          PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &(int){0}, &(size_t){0}, NULL);
        if (!cleaner->patterns[i]) {
            cleaner_destroy(cleaner);
            return NULL;
        }
    }
    return cleaner;
}

void cleaner_destroy(Cleaner *cleaner)
{
    for (size_t i = 0; cleaner && i < COUNT_OF(cleaning_rules); i++)
        pcre2_code_free(cleaner->patterns[i]);
    free(cleaner);
}

static Text last_letters(Text text)
{
    Text before = text;
    for (Text shorter = text; is_letter(take_last(&shorter));)
        before = shorter;
    return text_from(text, before.size);
}

/* Whether the hyphen between two lines is the word's own, as in "well-known". */
static bool is_compound(KnownWords known, Text first, Text second)
{
    if (!known.has)
        return is_listed(
            "self well non ex half twenty thirty forty fifty sixty seventy eighty ninety", first);
    char joined[64];
    snprintf(joined, sizeof joined, "%.*s%.*s", (int)first.size, first.start, (int)second.size,
             second.start);
    return !known.has(known.context, text_of(joined)) && known.has(known.context, first) &&
           known.has(known.context, second) && !is_listed("ing ed er es ly ness", second);
}

/* Joins the halves of each word that is broken at a line's end. */
static Text mend_words(Cleaner *cleaner, Text rest)
{
    char *const start = cleaner->texts[0], *out = start;
    for (const char *end; (end = memchr(rest.start, '\n', rest.size));) {
        const Text line = {rest.start, end + 1 - rest.start};
        Text before = line, next = text_trimmed(text_from(rest, line.size)), hyphenated;
        uint32_t last, initial = 0;
        do
            hyphenated = before;
        while (is_among(last = take_last(&before), U" \t\r\n"));
        utf8_decode(next, &initial);
        const Text first = last_letters(before),
                   second = take_run(&(Text){next.start, next.size}, is_letter);
        const bool broken = is_among(last, U"-‐\u00AD") && first.size > 0 &&
                            is_lower_case(initial) && !is_listed("and or", second);
        const Text kept = !broken                                      ? line
                          : is_compound(cleaner->known, first, second) ? hyphenated
                                                                       : before;
        out = mempcpy(out, kept.start, kept.size);
        rest = text_from(rest, broken ? (size_t)(next.start - rest.start) : line.size);
    }
    return (Text){start, (char *)mempcpy(out, rest.start, rest.size) - start};
}

/* A rule that hits one of PCRE2's limits is skipped. */
Text clean_sentence(Cleaner *cleaner, Text sentence)
{
    sentence = mend_words(cleaner, sentence);
    for (size_t i = 0; i < COUNT_OF(cleaning_rules); i++) {
        char *out = cleaner->texts[sentence.start == cleaner->texts[0]];
        size_t size = sizeof cleaner->texts[0];
        if (pcre2_substitute(cleaner->patterns[i], (PCRE2_SPTR)sentence.start, sentence.size, 0,
                             PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY, NULL, NULL,
                             (PCRE2_SPTR)cleaning_rules[i].replacement, PCRE2_ZERO_TERMINATED,
                             (PCRE2_UCHAR *)out, &size) > 0)
            sentence = (Text){out, size};
    }
    return text_trimmed(sentence);
}

/* A terminal's escape sequences. */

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
