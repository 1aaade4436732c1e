#include "src/speech/text/sentences.h"

#include <ctype.h>
#include <string.h>

/* Language tags, and how each language uses the full stop other than to end a sentence. */

/*
 * One-letter words, and words with an inner stop such as "z.B.", are recognised without an entry.
 * They need one only to count as `leading`.
 */
static const StopRules languages[] = {
    {"en",
     "mr mrs ms dr drs prof st mt jr sr vs e.g i.e u.s u.k cf fig figs approx capt lt sgt cpl pvt "
     "gen rev gov sen pres col maj adm cmdr supt hon fr v mon tue tues thu thur thurs fri",
     "etc inc ltd co corp dept bros jan feb mar apr jun jul aug sep sept oct nov dec wed sat sun "
     "ave blvd rd ln hwy rte apt ste bldg ext tel ref vol ch p pp pg c ca est max min sec hr hrs "
     "ft in yd mi oz lb lbs sq cu fl gal tsp tbsp avg incl excl misc esp govt appt acct",
     false, NULL},
    {"de",
     "dr prof hr fr frl st ca bzw z.b d.h u.a v.a z.t vgl ggf ggfs evtl inkl exkl zzgl bspw sog nr "
     "abs abb bd kap tel geb dipl ing med rer nat mio mrd tsd feb apr aug sep sept okt nov dez "
     "mo di mi sa vs bzgl gem lt allg zb mind pkt",
     "usw max etc usf str std min sek jh jhd jan co ff", true,
     "der die das den dem ein eine ich du er sie es wir ihr man dann danach da dort hier aber und "
     "oder doch am im in an auf bei mit nach was wer wie wo wann warum wenn als so also bitte "
     "heute morgen jetzt nun dies diese dieser dieses mein meine dein sein seine soll kann ist"},
    {"fr",
     "m mm mme mmes mlle dr pr me st ste cf ex p.ex env av bd chap fig janv févr avr juil oct "
     "nov déc tél apr c.-à-d n.b réf",
     "etc sept vol art min", false, NULL},
    {"es ca gl",
     "sr sra srta sres dr dra d dña prof ing lic av avda pág págs núm aprox ej p.ej tel "
     "sta sto ee gral cap",
     "etc ud uds vd vds uu art min", false, NULL},
    {"it",
     "sig sig.ra sigg dott dott.ssa dr prof prof.ssa ing avv arch on gen es p.es ca pag cfr "
     "tel art",
     "ecc etc min", false, NULL},
    {"pt", "sr sra srta dr dra prof profa eng av pág p.ex ex aprox tel exmo exma sto sta art",
     "etc ltda min", false, NULL},
    {"nl af",
     "dhr mevr mw dr drs prof mr ir ing bijv bv ca nr blz o.a d.w.z m.b.t i.p.v incl excl "
     "evt st tel",
     "enz etc jl min", false, NULL},
    {"sv", "dr prof t.ex bl.a d.v.s dvs s.k ca kl nr st tel jfr resp", "osv etc mm kr min", false,
     NULL},
    {"da nb nn no", "dr prof hr fr f.eks bl.a dvs ca kl nr st tlf jf evt inkl ekskl pga",
     "osv etc mv kr min", true, NULL},
    {"fi et", "esim mm ns n prof tri klo puh ks vrt nt dr hr pr nr", "jne ym yms tms jm", true,
     NULL},
    {"pl", "dr prof mgr inż np tzn tj tzw m.in ul al godz nr św tel ks im ok", "itd itp tys zł min",
     true, NULL},
    {"cs sk", "dr prof doc ing mgr bc mudr judr např napr tj tzn tzv ul č str sv tel cca resp",
     "atd atď apod tis min hod", true, NULL},
    {"hu hr sr bs sl lv is tr fo eu", "dr prof pl kb ún npr tj tzv br ul sv doç sn örn", NULL, true,
     NULL},
    {"ru uk be bg", "ул пр пер им проф акад тов т.е т.к т.н напр стр рис тел св вул просп",
     "др руб коп тыс млн млрд гг вв мин сек см кв грн тис", false, NULL},
    {NULL, "dr prof mr mrs ms", NULL, false, NULL},
};

LanguageTag language_tag(const char *typed)
{
    LanguageTag tag = {""};
    for (size_t i = 0; i < sizeof tag.text - 1 && !strchr(".@", typed[i]); i++)
        tag.text[i] = (char)(typed[i] == '_' ? '-' : tolower((uint8_t)typed[i]));
    const bool named = *tag.text && !is_listed("c posix english", text_of(tag.text));
    return named ? tag : (LanguageTag){"en"};
}

bool language_is(const char *typed, const char *code)
{
    const LanguageTag tag = language_tag(typed);
    return is_listed(code, (Text){tag.text, strcspn(tag.text, "-+")});
}

const StopRules *stop_rules(const char *language)
{
    const StopRules *rules = languages;
    while (rules->codes && !language_is(language, rules->codes))
        rules++;
    return rules;
}

/* Whether a full stop ends its sentence, or belongs to an abbreviation or a number. */

typedef enum {
    STOP_GOES_ON,
    STOP_UNDECIDED, /* until the next word has come */
    STOP_ENDS
} StopVerdict;

enum { SHORT_WORD = 3 };

/* The last word, with any inner full stops, and without the backslash of Markdown's "1\.". */
static Text last_word(Text text)
{
    text.size -= text.size > 0 && text.start[text.size - 1] == '\\';
    size_t start = text.size;
    for (size_t at = text.size; at-- > 0;) {
        uint32_t character;
        if (utf8_decode(text_from(text, at), &character) == 0)
            continue; /* inside a character */
        if (!(is_letter(character) && character < 0x3000) && character != '.' &&
            !isdigit((uint8_t)text.start[at]))
            break;
        start = at;
    }
    return text_from(text, start);
}

static bool consists_of(Text word, const char *set)
{
    size_t size = 0;
    while (size < word.size && strchr(set, word.start[size]))
        size++;
    return size > 0 && size == word.size;
}

/* Skips spaces, and one line break within a paragraph. */
static Text skip_blanks(Text text)
{
    for (bool wrapped = false; text.size > 0; text = text_from(text, 1)) {
        if (*text.start == '\n' && !wrapped && text.size > 1)
            wrapped = true;
        else if (!strchr(" \t\r", *text.start))
            break;
    }
    return text;
}

typedef enum { GOES_ON_IN_DIGITS = 1, GOES_ON_IN_LOWER_CASE = 2 } Continuation;

static StopVerdict classify_by_next(Text after, unsigned continuations)
{
    uint32_t next;
    after = skip_blanks(after);
    if (utf8_decode(after, &next) == 0)
        return STOP_UNDECIDED;
    return (continuations & GOES_ON_IN_DIGITS && isdigit((uint8_t)*after.start)) ||
                   (continuations & GOES_ON_IN_LOWER_CASE && is_lower_case(next))
               ? STOP_GOES_ON
               : STOP_ENDS;
}

/* The stop in "am 3. Oktober" marks an ordinal, but that in "Er wurde 20. Dann" ends a sentence. */
static StopVerdict classify_ordinal(const StopRules *rules, Text after)
{
    const StopVerdict verdict = classify_by_next(after, GOES_ON_IN_DIGITS | GOES_ON_IN_LOWER_CASE);
    if (verdict != STOP_ENDS || !rules->openers)
        return verdict;
    after = skip_blanks(after);
    size_t size = 0;
    uint32_t character;
    for (int step; (step = utf8_decode(text_from(after, size), &character)) > 0; size += step)
        if (!is_letter(character))
            return size == 0 || is_listed(rules->openers, (Text){after.start, size}) ? STOP_ENDS
                                                                                     : STOP_GOES_ON;
    return STOP_UNDECIDED;
}

static StopVerdict classify_number(const StopRules *rules, Text number, Text after)
{
    const bool year = number.size == 4 && consists_of(number, "0123456789");
    return !rules->ordinals ? STOP_ENDS
           : year           ? classify_by_next(after, GOES_ON_IN_LOWER_CASE)
                            : classify_ordinal(rules, after);
}

/* A stop after one letter continues "z. B." or "т. е.", but ends "gibt's." or "il y a.". */
static StopVerdict classify_letter(Text after)
{
    const Text next = skip_blanks(after);
    const size_t size = next.size > 0 ? utf8_size(*next.start) : 0;
    if (next.size == size)
        return size > 0 && *next.start == '\n' ? STOP_ENDS : STOP_UNDECIDED;
    return next.start[size] == '.'
               ? STOP_GOES_ON
               : classify_by_next(after, GOES_ON_IN_DIGITS | GOES_ON_IN_LOWER_CASE);
}

/* A letter after such a text is a unit, as in "450 W" and "21 °C". */
static bool ends_with_quantity(Text text)
{
    const uint32_t last = take_last(&text);
    return last == U'°' || (last == ' ' && is_among(take_last(&text), U"0123456789°"));
}

/* `before` is the sentence up to the full stop, and `after` is the text received after it. */
static StopVerdict classify_stop(const StopRules *rules, Text before, Text after)
{
    const Text word = last_word(before);
    const bool english = rules->codes && strcmp(rules->codes, "en") == 0;
    const size_t length = utf8_count(word);
    uint32_t first;
    if (utf8_decode(word, &first) == 0)
        return STOP_ENDS;
    const bool number = consists_of(word, "0123456789.");
    const bool list_item = isdigit((uint8_t)*word.start) && length <= 2 &&
                           text_trimmed((Text){before.start, word.start - before.start}).size == 0;
    const bool initial = length == 1 && is_upper_case(first) && !(english && first == 'I') &&
                         !ends_with_quantity((Text){before.start, word.start - before.start});
    if (list_item || initial || is_listed(rules->leading, word))
        return STOP_GOES_ON;
    if (number && word.start[word.size - 1] == '.')
        return classify_by_next(after, GOES_ON_IN_LOWER_CASE); /* an ellipsis */
    if (number || consists_of(word, "IVX"))
        return classify_number(rules, word, after);
    if (english && first == 'N' && is_listed("no", word))
        return classify_by_next(after, GOES_ON_IN_DIGITS);
    if (!english && length == 1 && is_lower_case(first))
        return classify_letter(after);
    const bool abbreviation =
        memchr(word.start, '.', word.size) ||
        (rules->trailing ? is_listed(rules->trailing, word) : length <= SHORT_WORD);
    return abbreviation ? classify_by_next(after, GOES_ON_IN_LOWER_CASE | GOES_ON_IN_DIGITS)
                        : STOP_ENDS;
}

/* Sentence and clause boundaries. */

bool is_sentence_mark(uint32_t character)
{
    return is_among(character, U".!?;…。！？；।॥؟۔։።။។");
}

static bool is_closer(uint32_t character)
{
    return is_among(character, U"\"')]}*_”’“‘»«）】》」』");
}

/* Full-width marks end a sentence or clause with no space after them. */
static bool is_wide(uint32_t mark)
{
    return mark >= 0x3000;
}

static bool is_space(uint32_t character)
{
    return is_among(character, U" \t\r\n");
}

static bool starts_with_box(Text text)
{
    uint32_t first;
    return utf8_decode(text, &first) > 0 && first >= 0x2500 && first <= 0x257F;
}

/* A sentence ends before an empty line, a heading, a list's item or a row, and after a heading. */
static bool breaks_at_line(Text before, Text after)
{
    const char *line = memrchr(before.start, '\n', before.size);
    const Text last = text_trimmed(text_from(before, line ? line - before.start : 0));
    while (after.size > 0 && strchr(" \t\r", *after.start))
        after = text_from(after, 1);
    size_t digits = 0;
    while (digits < after.size && isdigit((uint8_t)after.start[digits]))
        digits++;
    const bool item = digits + 1 < after.size && after.start[digits + 1] == ' ' &&
                      strchr(digits ? ".)" : "-*+>", after.start[digits]);
    return item || (after.size > 0 && strchr("\n#|", *after.start)) || starts_with_box(after) ||
           (last.size > 0 && *last.start == '#');
}

/* Whether a semicolon here closes an HTML entity, as in "&amp;". */
static bool ends_entity(Text before)
{
    size_t at = before.size;
    while (at > 0 && (isalnum((uint8_t)before.start[at - 1]) || before.start[at - 1] == '#'))
        at--;
    return at > 0 && before.size - at >= 2 && before.start[at - 1] == '&';
}

static StopVerdict classify_mark(const StopRules *rules, Text text, size_t at)
{
    const Text before = {text.start, at};
    if (text.start[at] == '.')
        return classify_stop(rules, before, text_from(text, at + 1));
    return text.start[at] == ';' && ends_entity(before) ? STOP_GOES_ON : STOP_ENDS;
}

size_t sentence_size(const StopRules *rules, Text text, bool complete)
{
    uint32_t mark = 0, character;
    for (size_t at = 0, size; at < text.size && at <= MAX_SENTENCE; at += size) {
        const Text before = {text.start, at};
        size = utf8_decode(text_from(text, at), &character);
        if (is_sentence_mark(character))
            mark = classify_mark(rules, text, at) == STOP_ENDS ? character : 0;
        else if ((mark && (is_space(character) || (is_wide(mark) && !is_closer(character)))) ||
                 (character == '\n' && text_trimmed(before).size > 0 &&
                  breaks_at_line(before, text_from(text, at + 1))))
            return at;
        else if (!is_closer(character))
            mark = 0;
    }
    return text.size > MAX_SENTENCE ? best_cut(text, MAX_SENTENCE) : complete ? text.size : 0;
}

static uint32_t take_last_mark(Text *text)
{
    uint32_t last;
    while ((last = take_last(text)) && (is_closer(last) || is_space(last)))
        continue;
    return last;
}

SentenceEnding sentence_ending(const StopRules *rules, Text text)
{
    Text before = text;
    const uint32_t mark = take_last_mark(&before);
    if (!is_sentence_mark(mark))
        return mark && text.start[text.size - 1] == '\n' ? SENTENCE_MAY_END : SENTENCE_OPEN;
    const StopVerdict verdict = classify_mark(rules, text, before.size);
    if (verdict == STOP_GOES_ON)
        return SENTENCE_OPEN;
    const uint32_t previous = take_last(&before);
    const bool decimal = text.start[text.size - 1] == '.' && previous >= '0' && previous <= '9';
    /*
     * A language with no list of abbreviations leaves every short word undecided. Few of them are
     * really abbreviations, so there the sentence counts as ended.
     */
    return decimal || (verdict == STOP_UNDECIDED && rules->trailing) ? SENTENCE_MAY_END
                                                                     : SENTENCE_ENDED;
}

static bool ends_with_address(Text text)
{
    size_t start = text.size;
    while (start > 0 && !is_space((uint8_t)text.start[start - 1]))
        start--;
    const Text word = text_from(text, start);
    return memmem(word.start, word.size, "://", 3) || memmem(word.start, word.size, "www", 3) ||
           memchr(word.start, '@', word.size);
}

bool lacks_space(Text before, Text after)
{
    uint32_t first, second = 0;
    const int size = utf8_decode(after, &first);
    if (size == 0 || before.size == 0 || is_space((uint8_t)before.start[before.size - 1]) ||
        ends_with_address(before))
        return false;
    utf8_decode(text_from(after, size), &second);
    const uint32_t mark = take_last_mark(&before), previous = take_last(&before);
    if (!is_sentence_mark(mark) && mark != ':')
        return false;
    if (first >= '0' && first <= '9')
        return mark != ':' && is_lower_case(previous);
    return (is_upper_case(first) || is_among(first, U"¿¡")) &&
           (!is_upper_case(previous) || is_lower_case(second)); /* not "ASP." and "NET" */
}

static bool ends_clause(uint32_t mark, uint32_t next)
{
    return is_among(mark, U",:，、：،—") && (is_space(next) || is_wide(mark));
}

size_t clause_size(Text text)
{
    uint32_t previous = 0, character;
    bool spaced = false;
    for (size_t at = 0, size;
         at <= MAX_SENTENCE && (size = utf8_decode(text_from(text, at), &character)) > 0;
         at += size) {
        if (ends_clause(previous, character) && (spaced || is_wide(previous)))
            return at;
        spaced |= is_space(character) && previous && !is_space(previous);
        previous = character;
    }
    return 0;
}

size_t best_cut(Text text, size_t limit)
{
    size_t clause = 0, space = 0, at = 0;
    uint32_t previous = 0, character;
    for (size_t size; (size = utf8_decode(text_from(text, at), &character)) > 0; at += size) {
        if (ends_clause(previous, character) ||
            (is_sentence_mark(previous) && (is_space(character) || is_wide(previous))))
            clause = at;
        if (is_space(character))
            space = at;
        if (at > 0 && at + size > limit)
            return clause > limit / 3 ? clause : space > 0 ? space : at;
        previous = character;
    }
    return at;
}
