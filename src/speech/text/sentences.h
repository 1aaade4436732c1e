/* Where text may be cut for speaking, by the rules of its language. The text is valid UTF-8. */
#ifndef SPEECH_TEXT_SENTENCES_H
#define SPEECH_TEXT_SENTENCES_H

#include "src/speech/text/characters.h"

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
    const char *leading;  /* abbreviations that never end a sentence, such as "Dr." */
    const char *trailing; /* those that may, such as "etc."; NULL means any short word */
    bool ordinals;        /* "3." is "third" */
    const char *openers;  /* words that start a sentence, where nouns are capitalised too */
} StopRules;

/* Never NULL: other languages get general rules. */
const StopRules *stop_rules(const char *language);

enum { MAX_SENTENCE = 1000 }; /* in bytes; a longer one is cut */

/*
 * The size of the first sentence, or 0 if more text could change that. A mark inside a word, as in
 * 0.12.1 or a URL, ends nothing, and nor does the stop of "Dr." or of an initial.
 */
size_t sentence_size(const StopRules *rules, Text text, bool complete);

typedef enum {
    SENTENCE_OPEN,
    SENTENCE_MAY_END, /* such as "It is 3.", which may become "It is 3.5" */
    SENTENCE_ENDED
} SentenceEnding;

/* Whether streamed text that has paused ends with a complete sentence. */
SentenceEnding sentence_ending(const StopRules *rules, Text text);

/* Whether a new sentence starts where two chunks meet with no space, as in "you." and "It is". */
bool lacks_space(Text before, Text after);

/* The size of the first clause of two words or more, or 0 if none has ended. */
size_t clause_size(Text text);

/* The best place to cut within `limit` bytes, and after at least one character. */
size_t best_cut(Text text, size_t limit);

bool is_sentence_mark(uint32_t character);

#endif
