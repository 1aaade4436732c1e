/* Classes of characters in any script, whatever the locale. */
#ifndef SPEECH_TEXT_CHARACTERS_H
#define SPEECH_TEXT_CHARACTERS_H

#include <uchar.h>

#include "models/base/utf8.h"

bool is_letter(uint32_t character);
bool is_lower_case(uint32_t character);
bool is_upper_case(uint32_t character);
uint32_t lower_case(uint32_t character);
/* Chinese, Japanese or Korean. */
bool is_cjk(uint32_t character);
bool is_among(uint32_t character, const char32_t *set);

/* Drops the last character, and returns it, or 0. */
uint32_t take_last(Text *text);

/* `list` is words in lower case with spaces between, or NULL. Ignores the case of `word`. */
bool is_listed(const char *list, Text word);

#endif
