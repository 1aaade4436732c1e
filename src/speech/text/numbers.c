#include "src/speech/text/numbers.h"

#include <ctype.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"

/* Larger numbers are read digit by digit. */
enum { MAX_NUMBER_DIGITS = 18 };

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
    static const char *const scales[] = {"quadrillion", "trillion", "billion", "million",
                                         "thousand"};
    uint64_t scale = 1000000000000000;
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
    if (year >= 1000 && year % 1000 < 10) {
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
        if (digits.start[i] >= '0' && digits.start[i] <= '9')
            write_word(out, small[digits.start[i] - '0'], CARDINAL);
}

uint64_t value_of(Text digits)
{
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = isdigit((uint8_t)digits.start[i]) ? 10 * value + (digits.start[i] - '0') : value;
    return value;
}

size_t count_digits(Text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += isdigit((uint8_t)text.start[i]) != 0;
    return count;
}

void write_whole(FILE *out, Text digits, NumberForm form)
{
    const size_t count = count_digits(digits);
    if (count > MAX_NUMBER_DIGITS || (count > 1 && *digits.start == '0'))
        write_digits(out, digits);
    else if (count > 0)
        write_number(out, value_of(digits), form);
}

static Text last_digits(Text text)
{
    size_t start = text.size;
    while (start > 0 && isdigit((uint8_t)text.start[start - 1]))
        start--;
    return text_from(text, start);
}

/* Returns what comes before the fraction. */
static Text take_fraction(Amount *amount, Text text)
{
    static const uint8_t values[][2] = {{1, 2}, {1, 3}, {2, 3}, {1, 4}, {3, 4}, {1, 5},
                                        {2, 5}, {3, 5}, {4, 5}, {1, 6}, {5, 6}, {1, 7},
                                        {1, 8}, {3, 8}, {5, 8}, {7, 8}, {1, 9}, {1, 10}};
    const char *glyphs = VULGAR_FRACTIONS;
    for (size_t i = 0, size; *glyphs; i++, glyphs += size) {
        size = utf8_size(*glyphs);
        if (text.size >= size && memcmp(text.start + text.size - size, glyphs, size) == 0) {
            amount->numerator = values[i][0];
            amount->denominator = values[i][1];
            return (Text){text.start, text.size - size};
        }
    }
    const Text below = last_digits(text);
    Text rest = {text.start, text.size - below.size};
    const uint32_t mark = take_last(&rest);
    if (mark != '/' && mark != U'⁄')
        return text;
    const Text above = last_digits(rest);
    amount->numerator = value_of(above);
    amount->denominator = value_of(below);
    return (Text){text.start, rest.size - above.size};
}

/* A mark that comes twice parts thousands, and so does a comma before three digits. */
Amount parse_amount(Text text)
{
    Amount amount = {.decimals = text_of("")};
    amount.whole = take_fraction(&amount, text);
    const Text last = last_digits(amount.whole);
    Text before = {text.start, amount.whole.size - last.size};
    const uint32_t mark = take_last(&before);
    if ((mark == '.' || (mark == ',' && (last.size != 3 || value_of(before) == 0))) &&
        !memchr(before.start, (int)mark, before.size)) {
        amount.whole = before;
        amount.decimals = last;
    }
    return amount;
}

static void write_fraction(FILE *out, uint64_t numerator, uint64_t denominator, bool is_mixed)
{
    if (is_mixed && numerator == 1)
        fputs(denominator == 8 ? " an" : " a", out);
    else
        write_number(out, numerator, CARDINAL);
    if (denominator == 2)
        fputs(numerator == 1 ? " half" : " halve", out);
    else if (denominator == 4)
        fputs(" quarter", out);
    else
        write_number(out, denominator, ORDINAL);
    fputs(numerator == 1 ? "" : "s", out);
}

void write_amount(FILE *out, Amount amount)
{
    const bool is_mixed = amount.denominator && count_digits(amount.whole) > 0;
    write_whole(out, amount.whole, CARDINAL);
    fputs(amount.decimals.size > 0 ? " point" : is_mixed ? " and" : "", out);
    write_digits(out, amount.decimals);
    if (amount.denominator)
        write_fraction(out, amount.numerator, amount.denominator, is_mixed);
}

int roman_value(Text numeral)
{
    static const struct {
        const char *letters;
        int value, most;
    } parts[] = {{"M", 1000, 3}, {"CM", 900, 1}, {"D", 500, 1}, {"CD", 400, 1}, {"C", 100, 3},
                 {"XC", 90, 1},  {"L", 50, 1},   {"XL", 40, 1}, {"X", 10, 3},   {"IX", 9, 1},
                 {"V", 5, 1},    {"IV", 4, 1},   {"I", 1, 3}};
    int value = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const size_t size = strlen(parts[i].letters);
        for (int count = 0; count < parts[i].most && numeral.size >= size &&
                            strncasecmp(numeral.start, parts[i].letters, size) == 0;
             count++) {
            value += parts[i].value;
            numeral = text_from(numeral, size);
        }
    }
    return numeral.size == 0 ? value : 0;
}
