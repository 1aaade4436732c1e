#include "src/speech/text/naming.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"

const char *const spelling_names[] = {"none", "characters", "keys", NULL};
const char *const punctuation_names[] = {"none", "some", "most", "all", NULL};

typedef struct {
    const char32_t *characters;
    const char *name;
} Name;

static const Name blanks[] = {
    {U" \u00A0\u2009\u202F", "space"}, {U"\t", "tab"}, {U"\n", "new line"}, {U"\r", "return"}, {0}};

static const Name accents[] = {{U"áéíóúýćńśź", "acute"}, {U"àèìòù", "grave"},
                               {U"âêîôû", "circumflex"}, {U"äëïöüÿ", "umlaut"},
                               {U"ãñõ", "tilde"},        {U"çş", "cedilla"},
                               {U"åů", "ring"},          {U"øł", "stroke"},
                               {U"čďěňřšťž", "caron"},   {0}};

static const char *name_in(const Name *list, uint32_t character)
{
    while (list->characters && !is_among(character, list->characters))
        list++;
    return list->name;
}

typedef struct {
    FILE *out;
    Naming naming;
    bool is_english;
} Namer;

/* What has no name is given by its number, so that no character is passed over in silence. */
static void name_character(const Namer *namer, Text written)
{
    uint32_t character;
    utf8_decode(written, &character);
    const Symbol *symbol = symbol_for(character);
    const char *blank = name_in(blanks, character),
               *accent = name_in(accents, lower_case(character));
    if (namer->naming.capitals && is_upper_case(character))
        fputs("capital ", namer->out);
    if (blank || (symbol && (namer->is_english || !is_letter(character)))) {
        fputs(blank ? blank : symbol->name, namer->out);
    } else if (character >= 'a' && character <= 'z') {
        fputc((int)character - 'a' + 'A', namer->out);
    } else if (is_letter(character) || (character >= '0' && character <= '9')) {
        fwrite(written.start, 1, written.size, namer->out);
        if (accent && namer->is_english)
            fprintf(namer->out, " %s", accent);
    } else {
        char number[16];
        snprintf(number, sizeof number, "%X", character);
        fputs("character", namer->out);
        for (const char *digit = number; *digit; digit++)
            fprintf(namer->out, " %c", *digit);
    }
}

static void name_each(const Namer *namer, Text text)
{
    for (size_t size; text.size > 0; text = text_from(text, size)) {
        name_character(namer, (Text){text.start, size = utf8_size(*text.start)});
        fputs(size < text.size ? ", " : "", namer->out);
    }
}

static bool is_in_key(uint32_t character)
{
    return character != '_' && character != '-';
}

/* A separator with no name before it is itself the key, as in "kp--". */
static void name_keys(const Namer *namer, Text text)
{
    while (text.size > 0) {
        Text key = take_run(&text, is_in_key);
        key.size += key.size == 0;
        text = text_from(text, text.size > 0);
        if (utf8_count(key) == 1)
            name_character(namer, key);
        else if (meaning_of(keys, key))
            fputs(meaning_of(keys, key), namer->out);
        else
            fwrite(key.start, 1, key.size, namer->out);
        fputs(text.size > 0 ? " " : "", namer->out);
    }
}

/* A mark that ends a phrase stays after its name, for the pause. */
static void name_marks(const Namer *namer, Text text)
{
    uint32_t previous = 0, character, next;
    for (int size; (size = utf8_decode(text, &character)) > 0; text = text_from(text, size)) {
        next = utf8_decode(text_from(text, size), &next) > 0 ? next : ' ';
        const Symbol *symbol = is_letter(character) ? NULL : symbol_for(character);
        const bool in_word = is_among(character, U"'’") && is_letter(previous) && is_letter(next);
        const bool named = symbol && !in_word && symbol->level <= namer->naming.punctuation;
        if (named)
            fprintf(namer->out, " %s", symbol->name);
        if (namer->naming.capitals && is_upper_case(character) && !is_upper_case(previous))
            fputs(" capital ", namer->out);
        if (!named || (is_among(character, U".,;:!?") && is_among(next, U" \n")))
            fwrite(text.start, 1, size, namer->out);
        else
            fputc(' ', namer->out);
        previous = character;
    }
}

char *name_characters(Text text, Naming naming, bool is_english)
{
    char *result = NULL;
    size_t size;
    const Namer namer = {open_memstream(&result, &size), naming, is_english};
    if (!namer.out)
        return NULL;
    (naming.spelling == SPELL_KEYS         ? name_keys
     : naming.spelling == SPELL_CHARACTERS ? name_each
                                           : name_marks)(&namer, text);
    if (fclose(namer.out) == 0)
        return result;
    free(result);
    return NULL;
}
