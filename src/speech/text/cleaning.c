#define PCRE2_CODE_UNIT_WIDTH 8

#include "src/speech/text/cleaning.h"

#include <pcre2.h>
#include <stdlib.h>

#include "src/base/words.h"

/* In order. None makes the text longer. */
static const struct {
    const char *pattern, *replacement;
} rules[] = {
    /* Code fences, rules and a table's dashes. */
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
    /* espeak-ng would take what stands in double brackets for phonemes. */
    {"[][|]|<br\\h*/?>", " "},
    {"(?:[\\p{Extended_Pictographic}\\x{1F1E6}-\\x{1F1FF}\\x{1F3FB}-\\x{1F3FF}]\\x{200D}?)+", " "},
    {"[\\x{FE00}-\\x{FE0F}\\x{20E3}\\x{E0020}-\\x{E007F}\\x{FEFF}\\x{200B}\\x{AD}]", ""},
    {"[\\s\\p{Cc}]+", " "},
    {" (?=[.,!?](?: |$))", ""},
    {"^[^\\p{L}\\p{N}]*$", ""},
};

struct Cleaner {
    pcre2_code *patterns[COUNT_OF(rules)];
    char texts[2][2 * MAX_SENTENCE + 1];
};

Cleaner *cleaner_create(void)
{
    Cleaner *cleaner = calloc(1, sizeof *cleaner);
    for (size_t i = 0; cleaner && i < COUNT_OF(rules); i++) {
        cleaner->patterns[i] =
            pcre2_compile((PCRE2_SPTR)rules[i].pattern, PCRE2_ZERO_TERMINATED,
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
    for (size_t i = 0; cleaner && i < COUNT_OF(rules); i++)
        pcre2_code_free(cleaner->patterns[i]);
    free(cleaner);
}

/* A rule that runs into one of PCRE2's limits is passed over. */
Text clean_sentence(Cleaner *cleaner, Text sentence)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        char *out = cleaner->texts[sentence.start == cleaner->texts[0]];
        size_t size = sizeof cleaner->texts[0];
        if (pcre2_substitute(cleaner->patterns[i], (PCRE2_SPTR)sentence.start, sentence.size, 0,
                             PCRE2_SUBSTITUTE_GLOBAL, NULL, NULL, (PCRE2_SPTR)rules[i].replacement,
                             PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)out, &size) > 0)
            sentence = (Text){out, size};
    }
    return text_trimmed(sentence);
}
