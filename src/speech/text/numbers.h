/* Numbers in English words. Each writer puts a space before every word. */
#ifndef SPEECH_TEXT_NUMBERS_H
#define SPEECH_TEXT_NUMBERS_H

#include <stdio.h>

#include "models/base/utf8.h"

#define VULGAR_FRACTIONS "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅐⅛⅜⅝⅞⅑⅒"

/* The form of a number's last word: "twenty", "twentieth" or "twenties". */
typedef enum { CARDINAL, ORDINAL, PLURAL } NumberForm;

/* Any part may be empty or 0. `whole` keeps its separators. */
typedef struct {
    Text whole, decimals;
    uint64_t numerator, denominator;
} Amount;

/* Takes such as "1,200.5", "1 200,5", ".5", "1 1/2" and "1½". */
Amount parse_amount(Text text);
/* Both skip whatever is not a digit. */
uint64_t value_of(Text digits);
size_t count_digits(Text text);
/* In either case. Returns 0 unless it is a numeral in the usual form. */
int roman_value(Text numeral);

void write_number(FILE *out, uint64_t value, NumberForm form);
/* Digit by digit if it is very long, or starts with a zero. */
void write_whole(FILE *out, Text digits, NumberForm form);
void write_amount(FILE *out, Amount amount);
/* Two digits as minutes are read: "oh five", or "fifteen". */
void write_pair(FILE *out, int value, NumberForm form);
/* Three or four digits as years and house numbers are read: "nineteen oh eight". */
void write_year(FILE *out, int year, NumberForm form);
/* Skips whatever is not a digit. */
void write_digits(FILE *out, Text digits);

#endif
