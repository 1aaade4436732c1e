/* Numbers in English words. Each function puts a space before every word. */
#ifndef SPEECH_TEXT_NUMBERS_H
#define SPEECH_TEXT_NUMBERS_H

#include <stdio.h>

#include "models/base/utf8.h"

/* Larger numbers are read digit by digit. */
enum { MAX_NUMBER_DIGITS = 15 };

/* What the last word becomes: "twenty", "twentieth" or "twenties". */
typedef enum { CARDINAL, ORDINAL, PLURAL } NumberForm;

void write_number(FILE *out, uint64_t value, NumberForm form);
/* In two pairs, as "nineteen oh eight". */
void write_year(FILE *out, int year, NumberForm form);
/* As minutes are read: "oh five", or "fifteen". */
void write_pair(FILE *out, int value, NumberForm form);
/* Skips whatever is not a digit. */
void write_digits(FILE *out, Text digits);

#endif
