/* Writes out English numbers, symbols and abbreviations, by the kinds of token in kinds.c. */
#ifndef SPEECH_TEXT_NORMALISING_H
#define SPEECH_TEXT_NORMALISING_H

#include "models/base/utf8.h"

/* False for a text that is mostly in a script other than Latin. */
bool may_be_english(Text text);

/*
 * Takes a clean sentence. The region of `language` says whether 3/4/2025 is in March. Release the
 * result with free(). It is NULL when memory runs out.
 */
char *spell_out(Text sentence, const char *language);

#endif
