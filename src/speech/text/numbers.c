#include "src/speech/text/numbers.h"

#include <ctype.h>

#include "src/base/words.h"

static const char *const small[] = {"zero",    "one",     "two",       "three",    "four",
                                    "five",    "six",     "seven",     "eight",    "nine",
                                    "ten",     "eleven",  "twelve",    "thirteen", "fourteen",
                                    "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};

static void write_word(FILE *out, const char *word, NumberForm form)
{
    static const char *const odd[] = {"one",   "two",  "three",  "five",
                                      "eight", "nine", "twelve", NULL};
    static const char *const ordinals[] = {"first",  "second", "third",  "fifth",
                                           "eighth", "ninth",  "twelfth"};
    const int irregular = form == ORDINAL ? word_find(odd, word) : -1, size = (int)strlen(word);
    if (form == CARDINAL || irregular >= 0)
        fprintf(out, " %s", irregular >= 0 ? ordinals[irregular] : word);
    else if (word[size - 1] == 'y')
        fprintf(out, " %.*s%s", size - 1, word, form == ORDINAL ? "ieth" : "ies");
    else
        fprintf(out, " %s%s", word, form == ORDINAL ? "th" : word[size - 1] == 'x' ? "es" : "s");
}

static void write_below_thousand(FILE *out, int value, NumberForm form)
{
    static const char *const tens[] = {"twenty", "thirty",  "forty",  "fifty",
                                       "sixty",  "seventy", "eighty", "ninety"};
    if (value >= 100) {
        write_word(out, small[value / 100], CARDINAL);
        write_word(out, "hundred", value % 100 ? CARDINAL : form);
    }
    value %= 100;
    if (value >= 20) {
        write_word(out, tens[value / 10 - 2], value % 10 ? CARDINAL : form);
        value %= 10;
    }
    if (value > 0)
        write_word(out, small[value], form);
}

void write_number(FILE *out, uint64_t value, NumberForm form)
{
    static const char *const scales[] = {"trillion", "billion", "million", "thousand"};
    uint64_t scale = 1000000000000;
    if (value == 0)
        write_word(out, small[0], form);
    for (size_t i = 0; i < COUNT_OF(scales); i++, value %= scale, scale /= 1000) {
        if (value < scale)
            continue;
        write_below_thousand(out, (int)(value / scale % 1000), CARDINAL);
        write_word(out, scales[i], value % scale ? CARDINAL : form);
    }
    write_below_thousand(out, (int)value, form);
}

void write_pair(FILE *out, int value, NumberForm form)
{
    if (value < 10)
        fputs(" oh", out);
    write_number(out, value, form);
}

void write_year(FILE *out, int year, NumberForm form)
{
    if (year % 1000 < 10) {
        write_number(out, year, form);
        return;
    }
    write_number(out, year / 100, CARDINAL);
    if (year % 100)
        write_pair(out, year % 100, form);
    else
        write_word(out, "hundred", form);
}

void write_digits(FILE *out, Text digits)
{
    for (size_t i = 0; i < digits.size; i++)
        if (isdigit((uint8_t)digits.start[i]))
            write_word(out, small[digits.start[i] - '0'], CARDINAL);
}
