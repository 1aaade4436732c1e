/* From a draft's tokens to text and words. */
#ifndef SPEECH_STT_PHRASING_H
#define SPEECH_STT_PHRASING_H

#include "src/speech/stt/decoding.h"
#include "src/speech/stt/phrase.h"

/*
 * Spells a draft's tokens of text [first, end). `starts` has a position for each of them and for
 * `end`, and the words' times count from position 0. Punctuation alone makes no word.
 */
void phrase_spell(Phrase *phrase, const Vocabulary *vocabulary, const Draft *draft,
                  const int *starts, int first, int end);

/* Whether a word starts with this token. */
bool starts_word(const Vocabulary *vocabulary, const Draft *draft, int token);

#endif
