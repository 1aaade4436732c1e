/* Language tags, and how each language uses the full stop other than to end a sentence. */
#ifndef SPEECH_TEXT_LANGUAGE_H
#define SPEECH_TEXT_LANGUAGE_H

#include "models/base/utf8.h"

typedef struct {
    char text[64];
} LanguageTag;

/* In lower case with hyphens, from a tag or a locale such as "pt_BR.UTF-8". English if empty. */
LanguageTag language_tag(const char *typed);
/* Whether `typed` is the language `code`, of any region. */
bool language_is(const char *typed, const char *code);

/* Each list is words in lower case, with spaces between. */
typedef struct {
    const char *codes;
    const char *leading;  /* abbreviations that more words must follow, as "Dr." */
    const char *trailing; /* those that may end a sentence, as "etc."; NULL if any short word may */
    bool ordinals;        /* "3." is "third" */
    const char *openers;  /* where nouns have capitals too: the words that show a new sentence */
} StopRules;

/* Never NULL: other languages get general rules. */
const StopRules *stop_rules(const char *language);

/* Ignores the case of `word`. `list` may be NULL. */
bool is_listed(const char *list, Text word);

/* In any script, whatever the locale. */
bool is_letter(uint32_t character);
bool is_lower_case(uint32_t character);
bool is_upper_case(uint32_t character);

#endif
