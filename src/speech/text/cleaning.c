#define PCRE2_CODE_UNIT_WIDTH 8

#include "src/speech/text/cleaning.h"

#include <pcre2.h>
#include <stdlib.h>

#include "src/base/words.h"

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
    {"&lt;", "<"},
    {"&gt;", ">"},
    {"&amp;", "&"},
    /* Bullets, boxes, blocks, shapes, ticks, Braille spinners and the icons of private fonts. */
    {"[•‣⁃\\x{239B}-\\x{23BF}\\x{2500}-\\x{25FF}\\x{2610}-\\x{2612}\\x{2700}-\\x{2775}"
     "\\x{2794}-\\x{27BF}\\x{2800}-\\x{28FF}\\x{2B12}-\\x{2B2F}\\x{1FB00}-\\x{1FBEF}\\p{Co}]+",
     " "},
    /* Code fences, horizontal rules and a table's dashes. */
    {"^\\h*(?:```|~~~)\\w*|^[\\h|:]*[-*_=]{3}[-*_=\\h|:\\r]*$", ""},
    /* Headings, quotes and bullets. */
    {"^\\h*(?:(?:#{1,6}|[-*+•])\\h+|>\\h*)+(?:\\[[ x]\\]\\h)?", ""},
    /* A link keeps its text, even when a sentence ends inside it. */
    {"!?\\[(?=[^]]*\\]\\()|\\]\\([^\\s()]*(?:\\([^\\s()]*\\)[^\\s()]*)*(?:\\h\"[^\"]*\")?\\)", ""},
    {"<(https?://[^\\s>]+)>", "$1"},
    /* Emphasis and code, but neither "2 * 3" nor snake_case. */
    {"`+|~~|(?<![\\w*])\\*+(?=\\S)|(?<=[^\\s*])\\*+(?![\\w*])|(?<![\\w/"
     "])_+(?=\\S)|(?<=[^\\s_])_+(?![\\w/])",
     ""},
    /* Boxes, branches and bars in ASCII. */
    {"(?<![-+=#~_])[-+=#~_]{4,}+>?|[|+]--+(?= )|^\\h*--+(?= )", " "},
    /* Brackets, since espeak-ng reads [[...]] as phonemes; also table bars and <br>. */
    {"[][|]|<br\\h*/?>", " "},
    {"(?:[\\p{Extended_Pictographic}\\x{1F1E6}-\\x{1F1FF}\\x{1F3FB}-\\x{1F3FF}]\\x{200D}?)+", " "},
    {"[\\x{FE00}-\\x{FE0F}\\x{20E3}\\x{E0020}-\\x{E007F}\\x{FEFF}\\x{200B}\\x{AD}]", ""},
    {"[\\s\\p{Cc}]+", " "},
    {" (?=[.,!?](?: |$))", ""},
    {"^[^\\p{L}\\p{N}]*$", ""},
};

struct Cleaner {
    pcre2_code *patterns[COUNT_OF(cleaning_rules)];
    char texts[2][2 * MAX_SENTENCE + 1];
};

Cleaner *cleaner_create(void)
{
    Cleaner *cleaner = calloc(1, sizeof *cleaner);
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

/* A rule that hits one of PCRE2's limits is skipped. */
Text clean_sentence(Cleaner *cleaner, Text sentence)
{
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
