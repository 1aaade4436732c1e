/* Where text may be cut for speaking. The text is valid UTF-8. */
#ifndef SPEECH_TEXT_SENTENCES_H
#define SPEECH_TEXT_SENTENCES_H

#include "src/speech/text/language.h"

enum { MAX_SENTENCE = 1000 }; /* in bytes; a longer one is cut */

/*
 * The size of the first sentence, or 0 if more text could change that. A mark inside a word, as in
 * 0.12.1 or a URL, ends nothing, and nor does the stop of "Dr." or of an initial.
 */
size_t sentence_size_in(const StopRules *rules, Text text, bool complete);
/* By the rules of English. */
size_t sentence_size(Text text, bool complete);

typedef enum {
    SENTENCE_OPEN,
    SENTENCE_MAY_END, /* as "It is 3.", which "5" may follow */
    SENTENCE_ENDED
} SentenceEnding;

/* How a text that has paused stands, at its very end. */
SentenceEnding sentence_ending(const StopRules *rules, Text text);

/* Whether a new sentence starts where two chunks meet with no space, as in "you." and "It is". */
bool lacks_space(Text before, Text after);

/* The size of the first clause of two words or more, or 0 if none has ended. */
size_t clause_size(Text text);

/* The best place to cut within `limit` bytes, and after at least one character. */
size_t best_cut(Text text, size_t limit);

bool is_sentence_mark(uint32_t character);
/* Chinese, Japanese or Korean. */
bool is_cjk(uint32_t character);

#endif
