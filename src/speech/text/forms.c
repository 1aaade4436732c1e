#include "src/speech/text/forms.h"

#include <ctype.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"
#include "src/speech/text/numbers.h"
#include "src/speech/text/vocabulary.h"

static bool put(FILE *out, const char *words)
{
    if (words)
        fprintf(out, " %s", words);
    return words;
}

static bool as_written(FILE *out, const Text *parts)
{
    fprintf(out, " %.*s", (int)parts[0].size, parts[0].start);
    return true;
}

static bool is_digit(uint32_t character)
{
    return character >= '0' && character <= '9';
}

static bool is_no_digit(uint32_t character)
{
    return !is_digit(character);
}

/* Numbers. */

static bool as_number(FILE *out, const Text *parts)
{
    write_amount(out, parse_amount(parts[0]));
    return true;
}

/* Without its leading zeros. */
static bool as_count(FILE *out, const Text *parts)
{
    write_number(out, value_of(parts[0]), CARDINAL);
    return true;
}

static bool as_ordinal(FILE *out, const Text *parts)
{
    write_number(out, value_of(parts[0]), ORDINAL);
    return true;
}

/* As years, rooms and flights are read. An s as the second part makes it a decade. */
static bool as_pairs(FILE *out, const Text *parts)
{
    const NumberForm form = parts[1].size ? PLURAL : CARDINAL;
    if (parts[0].size > 4 || (parts[0].size > 2 && *parts[0].start == '0'))
        write_digits(out, parts[0]);
    else if (parts[0].size == 1)
        write_whole(out, parts[0], form);
    else
        (parts[0].size == 2 ? write_pair : write_year)(out, (int)value_of(parts[0]), form);
    return true;
}

/* With a pause between groups. */
static bool as_digits(FILE *out, const Text *parts)
{
    Text rest = parts[0];
    for (take_run(&rest, is_no_digit); rest.size > 0; fputs(rest.size ? "," : "", out)) {
        write_digits(out, take_run(&rest, is_digit));
        take_run(&rest, is_no_digit);
    }
    return true;
}

static bool as_version(FILE *out, const Text *parts)
{
    for (Text rest = parts[0]; rest.size > 0;) {
        write_whole(out, take_run(&rest, is_digit), CARDINAL);
        fputs(take_run(&rest, is_no_digit).size ? " point" : "", out);
    }
    return true;
}

static bool as_fraction(FILE *out, const Text *parts)
{
    const Amount amount = parse_amount(parts[0]);
    return amount.numerator < amount.denominator && as_number(out, parts);
}

/* Writes nothing, and fits if the first number is the smaller. */
static bool as_rising(FILE *out, const Text *parts)
{
    (void)out;
    return value_of(parse_amount(parts[0]).whole) <= value_of(parse_amount(parts[1]).whole);
}

static bool write_roman(FILE *out, Text numeral, NumberForm form)
{
    enum { FIRST_YEAR = 1100 };
    const int value = roman_value(numeral);
    if (value >= FIRST_YEAR)
        write_year(out, value, form);
    else
        write_number(out, value, form);
    return value > 0;
}

static bool as_roman(FILE *out, const Text *parts)
{
    return write_roman(out, parts[0], CARDINAL);
}

static bool as_regnal(FILE *out, const Text *parts)
{
    return write_roman(out, parts[0], ORDINAL);
}

/* Superscripts, subscripts, and numerals that are one character. */
static bool as_small_digits(FILE *out, const Text *parts)
{
    static const struct {
        const char32_t *characters;
        int first;
    } sets[] = {{U"⁰¹²³⁴⁵⁶⁷⁸⁹", 0}, {U"₀₁₂₃₄₅₆₇₈₉", 0}, {U"①②③④⑤⑥⑦⑧⑨⑩", 1}, {U"ⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩⅪⅫ", 1}};
    uint64_t value = 0;
    uint32_t character;
    for (Text rest = parts[0]; rest.size > 0;) {
        rest = text_from(rest, utf8_decode(rest, &character));
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            for (int j = 0; sets[i].characters[j]; j++)
                value = sets[i].characters[j] == character ? 10 * value + sets[i].first + j : value;
    }
    write_number(out, value, CARDINAL);
    return true;
}

/* Units and money. */

static void write_noun(FILE *out, Text noun, bool is_one)
{
    const char *bar = memchr(noun.start, '|', noun.size);
    const size_t one = bar ? (size_t)(bar - noun.start) : noun.size;
    const Text form = bar && !is_one ? text_from(noun, one + 1) : (Text){noun.start, one};
    fprintf(out, " %.*s%s", (int)form.size, form.start, bar || is_one ? "" : "s");
}

/* No number, one, and a bare fraction all take the singular. */
static bool is_singular(Text number)
{
    const Amount amount = parse_amount(number);
    return amount.decimals.size == 0 && (count_digits(amount.whole) == 0 ||
                                         (value_of(amount.whole) == 1 && !amount.denominator));
}

static bool write_unit(FILE *out, Text spelling, bool is_one)
{
    Text base = spelling;
    const uint32_t last = take_last(&base);
    const int power = is_among(last, U"²2") ? 2 : is_among(last, U"³3") ? 3 : 1;
    const char *noun = meaning_of(units, power > 1 ? base : spelling);
    const bool is_length = noun && power > 1 && has_word("mm cm m km in ft yd mi", base);
    if (!noun || (power > 1 && !is_length && !text_is(base, "s")))
        return false;
    fputs(!is_length ? "" : power == 2 ? " square" : " cubic", out);
    write_noun(out, text_of(noun), is_one);
    fputs(power == 1 || is_length ? "" : power == 2 ? " squared" : " cubed", out);
    return true;
}

/* The second part is its number. */
static bool as_unit(FILE *out, const Text *parts)
{
    return write_unit(out, parts[0], is_singular(parts[1]));
}

static bool as_units(FILE *out, const Text *parts)
{
    return write_unit(out, parts[0], false);
}

/* A number, a currency, and any scale such as "million". */
static bool write_money(FILE *out, const Text *parts, bool before_noun)
{
    const char *currency = meaning_of(currencies, parts[1]), *scale = meaning_of(scales, parts[2]);
    if (!currency || (parts[2].size > 0 && !scale))
        return false;
    const Text unit = {currency, strcspn(currency, "/")};
    Amount amount = parse_amount(parts[0]);
    const bool has_coins = amount.decimals.size == 2 && currency[unit.size] && !scale;
    const uint64_t coins = has_coins ? value_of(amount.decimals) : 0;
    amount.decimals.size = has_coins ? 0 : amount.decimals.size;
    if (value_of(amount.whole) > 0 || coins == 0) {
        write_amount(out, amount);
        put(out, scale);
        write_noun(out, unit,
                   before_noun ||
                       (!scale && amount.decimals.size == 0 && is_singular(amount.whole)));
        fputs(coins ? " and" : "", out);
    }
    if (coins > 0) {
        write_number(out, coins, CARDINAL);
        write_noun(out, text_of(currency + unit.size + 1), before_noun || coins == 1);
    }
    return true;
}

static bool as_money(FILE *out, const Text *parts)
{
    return write_money(out, parts, false);
}

/* As in "a twenty dollar bill". */
static bool as_price(FILE *out, const Text *parts)
{
    return write_money(out, parts, true);
}

/* Dates and times. */

static const char *by_three_letters(const Term *list, Text word)
{
    char start[3] = "";
    for (size_t i = 0; i < sizeof start && i < word.size; i++)
        start[i] = (char)tolower((uint8_t)word.start[i]);
    return meaning_of(list, (Text){start, sizeof start});
}

static bool as_month(FILE *out, const Text *parts)
{
    const uint64_t number = value_of(parts[0]);
    return put(out, number >= 1 && number <= 12 ? months[number - 1].meaning
                                                : by_three_letters(months, parts[0]));
}

static bool as_weekday(FILE *out, const Text *parts)
{
    return put(out, by_three_letters(weekdays, parts[0]));
}

/* Hours, minutes, and the a or p of "a.m.". */
static bool as_time(FILE *out, const Text *parts)
{
    const uint64_t hour = value_of(parts[0]), minute = value_of(parts[1]);
    if (hour % 24 == 0 && minute == 0)
        return put(out, "midnight");
    write_number(out, hour, CARDINAL);
    if (minute > 0)
        write_pair(out, (int)minute, CARDINAL);
    if (parts[2].size > 0)
        fprintf(out, " %c M", toupper((uint8_t)*parts[2].start));
    else if (minute == 0)
        put(out, hour > 12 ? "hundred" : "o'clock");
    return true;
}

/* Letters and symbols. */

/* The stop tells the letter A from the article. */
static void write_letter(FILE *out, char letter)
{
    letter = (char)toupper((uint8_t)letter);
    fprintf(out, letter == 'A' ? " A." : " %c", letter);
}

/* One by one, with a pause at each hyphen or space. */
static bool as_characters(FILE *out, const Text *parts)
{
    for (const char *at = parts[0].start; at < parts[0].start + parts[0].size; at++) {
        if (isalpha((uint8_t)*at))
            write_letter(out, *at);
        write_digits(out, (Text){at, 1});
        fputs(*at == '-' || *at == ' ' ? "," : "", out);
    }
    return true;
}

static bool as_symbol(FILE *out, const Text *parts)
{
    uint32_t character;
    utf8_decode(parts[0], &character);
    const Symbol *symbol = symbol_for(character);
    const char *words = !symbol ? "" : symbol->reading ? symbol->reading : symbol->name;
    return *words && put(out, words);
}

static bool as_sign(FILE *out, const Text *parts)
{
    return put(out, *parts[0].start == '+' ? "plus" : "minus");
}

static bool is_consonant(uint32_t character)
{
    return !is_among(lower_case(character), U"aeiouy");
}

static void write_label(FILE *out, Text label, bool after_dot)
{
    const bool is_domain = label.size == 2 ? !is_listed("co me", label) : is_listed("edu", label);
    if (utf8_count(label) == label.size &&
        (label.size == 1 ||
         take_run(&(Text){label.start, label.size}, is_consonant).size == label.size ||
         (after_dot && is_domain)))
        as_characters(out, &label);
    else
        as_written(out, &label);
}

/* A URL, an e-mail address or a path, with every mark named. */
static bool as_address(FILE *out, const Text *parts)
{
    uint32_t character = 0;
    for (Text rest = parts[0], run; rest.size > 0;) {
        if ((run = take_run(&rest, is_letter)).size > 0) {
            write_label(out, run, character == '.');
        } else if ((run = take_run(&rest, is_digit)).size > 0) {
            run.size > 2 ? write_digits(out, run) : write_whole(out, run, CARDINAL);
        } else {
            run = (Text){rest.start, utf8_decode(rest, &character)};
            if (!put(out, symbol_for(character) ? symbol_for(character)->name : NULL))
                as_written(out, &run);
            rest = text_from(rest, run.size);
        }
    }
    return true;
}

/* A word that ends with a full stop is also looked up without it. */
static const char *look_up(const Term *list, Text word)
{
    const char *meaning = meaning_of(list, word);
    return meaning || take_last(&word) != '.' ? meaning : meaning_of(list, word);
}

static const struct {
    const char *name;
    bool (*write)(FILE *out, const Text *parts);
    const Term *list; /* if `write` is NULL */
} forms[] = {
    {"written", .write = as_written}, {"number", .write = as_number},
    {"count", .write = as_count},     {"ordinal", .write = as_ordinal},
    {"pairs", .write = as_pairs},     {"digits", .write = as_digits},
    {"version", .write = as_version}, {"fraction", .write = as_fraction},
    {"rising", .write = as_rising},   {"roman", .write = as_roman},
    {"regnal", .write = as_regnal},   {"small", .write = as_small_digits},
    {"unit", .write = as_unit},       {"units", .write = as_units},
    {"money", .write = as_money},     {"price", .write = as_price},
    {"month", .write = as_month},     {"weekday", .write = as_weekday},
    {"time", .write = as_time},       {"characters", .write = as_characters},
    {"symbol", .write = as_symbol},   {"sign", .write = as_sign},
    {"address", .write = as_address}, {"scale", .list = scales},
    {"title", .list = titles},        {"label", .list = labels},
    {"street", .list = streets},      {"state", .list = states},
    {"bearing", .list = bearings},    {"abbreviation", .list = abbreviations},
};

bool write_form(FILE *out, Text name, const Text parts[MAX_FORM_PARTS])
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (text_is(name, forms[i].name))
            return parts[0].size == 0 ||
                   (forms[i].write ? forms[i].write(out, parts)
                                   : put(out, look_up(forms[i].list, parts[0])));
    return false;
}
