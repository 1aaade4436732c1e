/* Where text may be cut for speaking. The text is valid UTF-8. */
#ifndef SPEECH_TEXT_SENTENCES_H
#define SPEECH_TEXT_SENTENCES_H

#include "models/base/utf8.h"

enum { MAX_SENTENCE = 1000 }; /* in bytes; a longer one is cut */

/*
 * The size of the first sentence, or 0 if more text could change that. A mark inside a word, as in
 * 0.12.1 or a URL, ends nothing, and nor does the stop of "Dr." or of an initial.
 */
size_t sentence_size(Text text, bool complete);

/* The size of the first clause of two words or more, or 0 if none has ended. */
size_t clause_size(Text text);

/* The best place to cut within `limit` bytes, and after at least one character. */
size_t best_cut(Text text, size_t limit);

bool is_sentence_mark(uint32_t character);
/* Chinese, Japanese or Korean. */
bool is_cjk(uint32_t character);

#endif
