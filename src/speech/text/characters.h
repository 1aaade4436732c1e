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
/* Drops the characters at the start for which `test` holds, and returns them. */
Text take_run(Text *text, bool (*test)(uint32_t character));

/* `list` is words with spaces between, or NULL. */
bool has_word(const char *list, Text word);
/* The same for a list in lower case, and a word in any. */
bool is_listed(const char *list, Text word);

#endif
