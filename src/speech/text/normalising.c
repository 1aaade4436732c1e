#define PCRE2_CODE_UNIT_WIDTH 8

#include "src/speech/text/normalising.h"

#include <ctype.h>
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/words.h"

/* Numbers in English words. Each function puts a space before every word. */

/* Larger numbers are read digit by digit. */
enum { MAX_NUMBER_DIGITS = 15 };

/* The form of a number's last word: "twenty", "twentieth" or "twenties". */
typedef enum { CARDINAL, ORDINAL, PLURAL } NumberForm;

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

static void write_number(FILE *out, uint64_t value, NumberForm form)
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

/* Writes two digits as minutes are read: "oh five", or "fifteen". */
static void write_pair(FILE *out, int value, NumberForm form)
{
    if (value < 10)
        fputs(" oh", out);
    write_number(out, value, form);
}

/* Writes a year as two pairs of digits, such as "nineteen oh eight". */
static void write_year(FILE *out, int year, NumberForm form)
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

/* Skips whatever is not a digit. */
static void write_digits(FILE *out, Text digits)
{
    for (size_t i = 0; i < digits.size; i++)
        if (digits.start[i] >= '0' && digits.start[i] <= '9')
            write_word(out, small[digits.start[i] - '0'], CARDINAL);
}

/* Patterns in the text, and how each is read. */

/* A whole part, perhaps with commas, and any decimals. */
#define NUMBER "(\\d{1,3}(?:,\\d{3})+(?!\\d)|\\d+)(?:\\.(\\d+))?"
#define YEAR "(1[1-9]\\d\\d|20\\d\\d)"
#define UNIT "(%|°[CF]?|(?:km/h|mph|km|cm|mm|kg|mg|ml|ms|lbs?|oz|ft|[kMG]?Hz|[kKMGT]B)\\b)"

enum { MAX_GROUPS = 6 };

/* Group 0 is the whole match. A group that did not match is empty. */
typedef void (*Reading)(FILE *out, const Text *groups);

/* `pairs` is a spelling, its meaning, and so on, and then NULL. */
static const char *meaning_of(Text spelling, const char *const *pairs)
{
    for (; *pairs; pairs += 2)
        if (text_is(spelling, *pairs))
            return pairs[1];
    return NULL;
}

static uint64_t value_of(Text digits)
{
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = isdigit((uint8_t)digits.start[i]) ? 10 * value + (digits.start[i] - '0') : value;
    return value;
}

static void write_decimal(FILE *out, Text whole, Text decimals, NumberForm form)
{
    size_t digits = 0;
    for (size_t i = 0; i < whole.size; i++)
        digits += whole.start[i] != ',';
    if (digits > MAX_NUMBER_DIGITS || (digits > 1 && *whole.start == '0'))
        write_digits(out, whole);
    else if (digits > 0)
        write_number(out, value_of(whole), form);
    if (decimals.size > 0)
        fputs(" point", out);
    write_digits(out, decimals);
}

/* `noun` is "singular|plural". */
static void write_noun(FILE *out, const char *noun, bool one)
{
    const int bar = (int)strcspn(noun, "|");
    fprintf(out, " %.*s", one || !noun[bar] ? bar : (int)strlen(noun),
            one || !noun[bar] ? noun : noun + bar + 1);
}

static void keep(FILE *out, const Text *groups)
{
    fwrite(groups[0].start, 1, groups[0].size, out);
}

static void read_money(FILE *out, const Text *groups)
{
    static const char *const units[] = {"$", "dollar|dollars", "£", "pound|pounds",
                                        "€", "euro|euros",     NULL};
    static const char *const scales[] = {"k",       "thousand", "K",       "thousand", "m",
                                         "million", "M",        "million", "B",        "billion",
                                         "bn",      "billion",  NULL};
    const char *unit = meaning_of(groups[1], units), *scale = meaning_of(groups[4], scales);
    const Text whole = groups[2], decimals = groups[3],
               scale_word = scale ? text_of(scale) : text_trimmed(groups[4]);
    const bool coins = decimals.size == 2 && scale_word.size == 0;
    const uint64_t cents = coins ? value_of(decimals) : 0;
    if (value_of(whole) > 0 || cents == 0) {
        write_decimal(out, whole, coins ? text_of("") : decimals, CARDINAL);
        fprintf(out, " %.*s", (int)scale_word.size, scale_word.start);
        write_noun(out, unit,
                   value_of(whole) == 1 && (coins || decimals.size + scale_word.size == 0));
        fputs(cents ? " and" : "", out);
    }
    if (cents > 0) {
        write_number(out, cents, CARDINAL);
        write_noun(out, *unit == 'p' ? "penny|pence" : "cent|cents", cents == 1);
    }
}

static void read_date(FILE *out, const Text *groups)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    fprintf(out, " %s", months[value_of(groups[2]) - 1]);
    write_number(out, value_of(groups[3]), ORDINAL);
    fputc(',', out);
    write_year(out, (int)value_of(groups[1]), CARDINAL);
}

static void read_time(FILE *out, const Text *groups)
{
    write_number(out, value_of(groups[1]), CARDINAL);
    if (value_of(groups[2]) > 0)
        write_pair(out, (int)value_of(groups[2]), CARDINAL);
    if (groups[3].size > 0)
        fprintf(out, " %c M", toupper((uint8_t)*groups[3].start));
    else if (value_of(groups[2]) == 0)
        fputs(" o'clock", out);
}

static void read_version(FILE *out, const Text *groups)
{
    for (Text rest = groups[0]; rest.size > 0;) {
        const char *dot = memchr(rest.start, '.', rest.size);
        const size_t size = dot ? (size_t)(dot - rest.start) : rest.size;
        write_decimal(out, (Text){rest.start, size}, text_of(""), CARDINAL);
        fputs(dot ? " point" : "", out);
        rest = text_from(rest, size + (dot != NULL));
    }
}

static void read_telephone(FILE *out, const Text *groups)
{
    write_digits(out, groups[0]);
}

static void read_ordinal(FILE *out, const Text *groups)
{
    write_decimal(out, groups[1], text_of(""), ORDINAL);
}

static void read_year(FILE *out, const Text *groups)
{
    (groups[1].size == 4 ? write_year : write_pair)(out, (int)value_of(groups[1]),
                                                    groups[2].size ? PLURAL : CARDINAL);
}

static void read_fraction(FILE *out, const Text *groups)
{
    const uint64_t parts = value_of(groups[1]), whole = value_of(groups[2]);
    write_number(out, parts, CARDINAL);
    if (parts >= whole) {
        fputs(" over", out);
        write_number(out, whole, CARDINAL);
    } else if (whole == 2 || whole == 4) {
        write_noun(out, whole == 2 ? "half" : "quarter|quarters", parts == 1);
    } else {
        write_number(out, whole, ORDINAL);
        fputs(parts > 1 ? "s" : "", out);
    }
}

static void read_quantity(FILE *out, const Text *groups)
{
    static const char *const units[] = {"%",    "percent",
                                        "°",    "degree|degrees",
                                        "°C",   "degree Celsius|degrees Celsius",
                                        "°F",   "degree Fahrenheit|degrees Fahrenheit",
                                        "km/h", "kilometer per hour|kilometers per hour",
                                        "mph",  "mile per hour|miles per hour",
                                        "km",   "kilometer|kilometers",
                                        "cm",   "centimeter|centimeters",
                                        "mm",   "millimeter|millimeters",
                                        "kg",   "kilogram|kilograms",
                                        "mg",   "milligram|milligrams",
                                        "ml",   "milliliter|milliliters",
                                        "ms",   "millisecond|milliseconds",
                                        "lb",   "pound|pounds",
                                        "lbs",  "pound|pounds",
                                        "oz",   "ounce|ounces",
                                        "ft",   "foot|feet",
                                        "Hz",   "hertz",
                                        "kHz",  "kilohertz",
                                        "MHz",  "megahertz",
                                        "GHz",  "gigahertz",
                                        "kB",   "kilobyte|kilobytes",
                                        "KB",   "kilobyte|kilobytes",
                                        "MB",   "megabyte|megabytes",
                                        "GB",   "gigabyte|gigabytes",
                                        "TB",   "terabyte|terabytes",
                                        NULL};
    write_decimal(out, groups[1], groups[2], CARDINAL);
    if (groups[3].size > 0)
        write_noun(out, meaning_of(groups[3], units),
                   value_of(groups[1]) == 1 && groups[2].size == 0);
}

static const struct {
    const char *pattern;
    Reading read; /* if NULL, `words` replaces the match */
    const char *words;
} spelling_rules[] = {
    {"(?<!\\S)(?=\\S*(?:://|www\\.|\\w@\\w))\\S+", .read = keep},
    {"([$£€])" NUMBER "(\\h(?:thousand|million|billion|trillion)\\b|(?:[kKmMB]|bn)\\b)?",
     .read = read_money},
    {"\\b" YEAR "-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])\\b", .read = read_date},
    {"\\b([01]?\\d|2[0-3])(?::([0-5]\\d)(?!\\d)|(?=\\h?[apAP]\\.?[mM]\\b))(?:\\h?([apAP])(?:\\.[mM]"
     "\\.(?=\\h\\p{Ll})|\\.?[mM]\\b))?",
     .read = read_time},
    {"\\d+(?:\\.\\d+){2,}", .read = read_version},
    {"\\b(?:\\d-)?(?:\\d{3}-){2}\\d{4}\\b", .read = read_telephone},
    {"(\\d{1,3}(?:,\\d{3})+|\\d+)(?:st|nd|rd|th)\\b", .read = read_ordinal},
    {"'?\\b([1-9]0)(s)\\b", .read = read_year},
    {"\\b" YEAR "('?s)?\\b(?![.,]\\d|\\h?" UNIT ")", .read = read_year},
    {"(?<![\\w/])([1-9])/([2-9]|10)(?![\\w/])", .read = read_fraction},
    {NUMBER "(?:\\h?" UNIT ")?", .read = read_quantity},
    {"(?<![\\w.])()\\.(\\d+)(?:\\h?" UNIT ")?", .read = read_quantity},
    {"(?<![^\\s(])[-−](?=[$£€]?\\d)", .words = "minus"},
    {"(?<=\\d)[-–](?=[$£€]?\\d)", .words = "to"},
    {"(?:\\bNo\\.\\h?|#)(?=\\d)", .words = "number"},
    {"\\bDr\\b\\.?(?=\\h\\p{Lu})", .words = "Doctor"},
    {"\\bSt\\.(?=\\h\\p{Lu})", .words = "Saint"},
    {"\\bDr\\.", .words = "Drive"},
    {"\\bSt\\.", .words = "Street"},
    {"\\bMr\\b\\.?", .words = "Mister"},
    {"\\bMrs\\b\\.?", .words = "Missus"},
    {"\\bMs\\.", .words = "Miz"},
    {"\\bProf\\.", .words = "Professor"},
    {"\\bMt\\.", .words = "Mount"},
    {"\\bJr\\.", .words = "Junior"},
    {"\\bSr\\.", .words = "Senior"},
    {"\\bAve\\.", .words = "Avenue"},
    {"\\bvs\\b\\.?", .words = "versus"},
    {"\\betc\\.", .words = "et cetera"},
    {"\\bapprox\\.", .words = "approximately"},
    {"\\b[Ee]\\.g\\.", .words = "for example"},
    {"\\b[Ii]\\.e\\.", .words = "that is"},
    {"&", .words = "and"},
    {"(?<=\\h)\\+(?=\\h)|(?<=\\d)\\+(?=\\d)", .words = "plus"},
    {"(?<=\\h)=(?=\\h)|(?<=\\d)=(?=\\d)", .words = "equals"},
};

struct Speller {
    pcre2_code *patterns[COUNT_OF(spelling_rules)];
    pcre2_match_data *match;
};

Speller *speller_create(void)
{
    Speller *speller = calloc(1, sizeof *speller);
    bool whole = speller && (speller->match = pcre2_match_data_create(MAX_GROUPS, NULL));
    for (size_t i = 0; whole && i < COUNT_OF(spelling_rules); i++)
        whole = (speller->patterns[i] =
                     pcre2_compile((PCRE2_SPTR)spelling_rules[i].pattern, PCRE2_ZERO_TERMINATED,
                                   PCRE2_UTF | PCRE2_ANCHORED, &(int){0}, &(size_t){0}, NULL));
    if (!whole)
        speller_destroy(speller);
    return whole ? speller : NULL;
}

void speller_destroy(Speller *speller)
{
    if (!speller)
        return;
    for (size_t i = 0; i < COUNT_OF(spelling_rules); i++)
        pcre2_code_free(speller->patterns[i]);
    pcre2_match_data_free(speller->match);
    free(speller);
}

/* Applies the first rule that matches at `at`. Returns the bytes consumed, or 0. */
static size_t apply_rules(Speller *speller, FILE *out, Text text, size_t at)
{
    const size_t *places = pcre2_get_ovector_pointer(speller->match);
    for (size_t i = 0; i < COUNT_OF(spelling_rules); i++) {
        const int count = pcre2_match(speller->patterns[i], (PCRE2_SPTR)text.start, text.size, at,
                                      PCRE2_NO_UTF_CHECK, speller->match, NULL);
        if (count <= 0)
            continue;
        Text groups[MAX_GROUPS];
        for (int j = 0; j < MAX_GROUPS; j++)
            groups[j] = j < count && places[2 * j] != PCRE2_UNSET
                            ? (Text){text.start + places[2 * j], places[2 * j + 1] - places[2 * j]}
                            : text_of("");
        if (spelling_rules[i].read)
            spelling_rules[i].read(out, groups);
        else
            fprintf(out, " %s", spelling_rules[i].words);
        if (places[1] < text.size && isalpha((uint8_t)text.start[places[1]]))
            fputc(' ', out);
        return groups[0].size;
    }
    return 0;
}

static bool may_be_english(Text text)
{
    enum { FIRST_NON_LATIN = 0x370, FIRST_SYMBOL = 0x2000 };
    int lead = 0;
    for (uint32_t character; text.size > 0;) {
        text = text_from(text, utf8_decode(text, &character));
        lead += character < 0x80 && isalpha((int)character);
        lead -= is_cjk(character) ? 4 : character >= FIRST_NON_LATIN && character < FIRST_SYMBOL;
    }
    return lead >= 0;
}

static void drop_spare_spaces(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ' || (out > text && out[-1] != ' ' && out[-1] != '('))
            *out++ = *at;
    *out = '\0';
}

char *spell_out(Speller *speller, Text sentence)
{
    char *result = NULL;
    size_t result_size;
    FILE *out = open_memstream(&result, &result_size);
    if (!out)
        return NULL;
    const bool english = may_be_english(sentence);
    for (size_t at = 0, size; at < sentence.size; at += size)
        if (!english || (size = apply_rules(speller, out, sentence, at)) == 0)
            fwrite(sentence.start + at, 1, size = utf8_size(sentence.start[at]), out);
    if (fclose(out) != 0) {
        free(result);
        return NULL;
    }
    drop_spare_spaces(result);
    return result;
}
