#define PCRE2_CODE_UNIT_WIDTH 8

#include "src/speech/text/normalising.h"

#include <ctype.h>
#include <pcre2.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/speech/text/forms.h"
#include "src/speech/text/kinds.h"
#include "src/speech/text/sentences.h"

enum { MAX_GROUPS = 10 };

/* Each is compiled when a sentence first needs it, and then kept for all threads. */
static pcre2_code *patterns[MAX_KINDS];

static const pcre2_code *pattern_of(int kind)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!patterns[kind])
        patterns[kind] = pcre2_compile((PCRE2_SPTR)token_kinds[kind].pattern, PCRE2_ZERO_TERMINATED,
                                       PCRE2_UTF, &(int){0}, &(size_t){0}, NULL);
    const pcre2_code *pattern = patterns[kind];
    pthread_mutex_unlock(&lock);
    return pattern;
}

/* The next place at which a kind's pattern matches. The context before a \K is no part of it. */
typedef struct {
    size_t context, start, end; /* `start` is the text's size if there is none */
} Candidate;

typedef struct {
    Text text;
    FILE *out;
    pcre2_match_data *match;
    bool failed;
    int count;
    Candidate candidates[MAX_KINDS];
} Speller;

/* Leaves the groups in `match`. A search that hits one of PCRE2's limits finds nothing. */
static Candidate search(Speller *speller, int kind, size_t from)
{
    const pcre2_code *pattern = pattern_of(kind);
    const size_t *places = pcre2_get_ovector_pointer(speller->match);
    speller->failed |= !pattern;
    if (!pattern || pcre2_match(pattern, (PCRE2_SPTR)speller->text.start, speller->text.size, from,
                                PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, speller->match, NULL) <= 0)
        return (Candidate){.start = speller->text.size};
    return (Candidate){pcre2_get_startchar(speller->match), places[0], places[1]};
}

/* Moves a kind's candidate on until it starts at `at` or later. Its context may come earlier. */
static void advance(Speller *speller, int kind, size_t at)
{
    const Text text = speller->text;
    Candidate *next = &speller->candidates[kind];
    while (next->start < at)
        *next = search(speller, kind, next->context + utf8_size(text.start[next->context]));
}

static Text group_of(const Speller *speller, int kind, char digit)
{
    const size_t *place = pcre2_get_ovector_pointer(speller->match) + 2 * (digit - '0');
    uint32_t groups = 0;
    pcre2_pattern_info(pattern_of(kind), PCRE2_INFO_CAPTURECOUNT, &groups);
    return (uint32_t)(digit - '0') > groups || place[0] == PCRE2_UNSET
               ? text_of("")
               : (Text){speller->text.start + place[0], place[1] - place[0]};
}

/* `field` is what a reading has between braces. */
static bool write_field(const Speller *speller, int kind, const char *field)
{
    if (field[1] == '?') {
        if (group_of(speller, kind, *field).size > 0)
            fprintf(speller->out, "%.*s", (int)strcspn(field + 2, "}"), field + 2);
        return true;
    }
    const Text name = {field, strcspn(field, " ")};
    Text parts[MAX_FORM_PARTS];
    field += name.size;
    for (int i = 0; i < MAX_FORM_PARTS; i++, field += *field == ' ' ? 2 : 0)
        parts[i] = *field == ' ' ? group_of(speller, kind, field[1]) : text_of("");
    return write_form(speller->out, name, parts);
}

/* Writes a candidate's reading, or nothing if one of its forms does not fit. */
static bool write_reading(Speller *speller, int kind)
{
    const long before = ftell(speller->out);
    search(speller, kind, speller->candidates[kind].context);
    fputc(' ', speller->out);
    for (const char *at = token_kinds[kind].reading; *at; at++) {
        if (*at != '{') {
            fputc(*at, speller->out);
        } else if (write_field(speller, kind, at + 1)) {
            at = strchr(at, '}');
        } else {
            fseek(speller->out, before, SEEK_SET);
            return false;
        }
    }
    return true;
}

/* Reads the first kind of token that fits at `at`, or else copies a character. Returns its end. */
static size_t read_token(Speller *speller, size_t at)
{
    const Text text = speller->text;
    for (int kind = 0; kind < speller->count; kind++) {
        advance(speller, kind, at);
        if (speller->candidates[kind].start != at || !write_reading(speller, kind))
            continue;
        const size_t end = speller->candidates[kind].end;
        uint32_t next = 0;
        utf8_decode(text_from(text, end), &next);
        fputs(is_letter(next) ? " " : "", speller->out);
        return end;
    }
    return at + fwrite(text.start + at, 1, utf8_size(text.start[at]), speller->out);
}

/* Fractions and superscripts are not ASCII. */
static bool may_have_number(Text text)
{
    uint32_t character;
    for (int size; (size = utf8_decode(text, &character)) > 0; text = text_from(text, size))
        if (character >= 0x80 || isdigit((int)character))
            return true;
    return false;
}

static void find_candidates(Speller *speller, const char *language)
{
    const LanguageTag tag = language_tag(language);
    const unsigned facts =
        (may_have_number(speller->text) ? NUMERIC : 0) |
        (has_word("en-gb en-ie en-au en-nz en-in en-za", text_of(tag.text)) ? DAY_FIRST : 0);
    for (; token_kinds[speller->count].pattern; speller->count++)
        speller->candidates[speller->count] = token_kinds[speller->count].needs & ~facts
                                                  ? (Candidate){.start = speller->text.size}
                                                  : search(speller, speller->count, 0);
}

bool may_be_english(Text text)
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
        if (*at != ' ' || (out > text && out[-1] != '(' && !strchr(" ,", at[1])))
            *out++ = *at;
    *out = '\0';
}

static char *read_tokens(Text sentence, const char *language)
{
    char *result = NULL;
    size_t size;
    Speller speller = {sentence, open_memstream(&result, &size),
                       .match = pcre2_match_data_create(MAX_GROUPS, NULL)};
    if (speller.out && speller.match) {
        find_candidates(&speller, language);
        for (size_t at = 0; at < sentence.size && !ferror(speller.out);)
            at = read_token(&speller, at);
        speller.failed |= fputc('\0', speller.out) == EOF;
    }
    pcre2_match_data_free(speller.match);
    if (!speller.out || fclose(speller.out) != 0 || !speller.match || speller.failed) {
        free(result);
        return NULL;
    }
    drop_spare_spaces(result);
    return result;
}

/* Full-width letters, digits and marks become ASCII, so that the patterns know only that. */
char *spell_out(Text sentence, const char *language)
{
    enum { FIRST_WIDE = 0xFF01, LAST_WIDE = 0xFF5E };
    char *narrow = malloc(sentence.size + 1), *end = narrow;
    if (!narrow)
        return NULL;
    uint32_t character;
    for (int size; (size = utf8_decode(sentence, &character)) > 0;
         sentence = text_from(sentence, size))
        end += utf8_encode(end, character >= FIRST_WIDE && character <= LAST_WIDE
                                    ? character - FIRST_WIDE + '!'
                                    : character);
    char *result = read_tokens((Text){narrow, end - narrow}, language);
    free(narrow);
    return result;
}
