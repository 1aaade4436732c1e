#include "src/speech/text/characters.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

static locale_t unicode_locale;

static void open_unicode_locale(void)
{
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* ASCII skips the locale, which is slow to load. */
static bool needs_unicode(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return character > 0x7F && pthread_once(&once, open_unicode_locale) == 0 && unicode_locale;
}

bool is_letter(uint32_t character)
{
    return needs_unicode(character) ? iswalpha_l(character, unicode_locale) : iswalpha(character);
}

bool is_lower_case(uint32_t character)
{
    return needs_unicode(character) ? iswlower_l(character, unicode_locale) : iswlower(character);
}

uint32_t lower_case(uint32_t character)
{
    return needs_unicode(character) ? towlower_l(character, unicode_locale) : towlower(character);
}

bool is_upper_case(uint32_t character)
{
    return lower_case(character) != character;
}

bool has_word(const char *list, Text word)
{
    for (size_t length; list && *list; list += length + (list[length] == ' '))
        if ((length = strcspn(list, " ")) == word.size && memcmp(list, word.start, length) == 0)
            return true;
    return false;
}

bool is_listed(const char *list, Text word)
{
    char lower[32];
    size_t size = 0;
    uint32_t character;
    for (int step; size + 4 <= sizeof lower && (step = utf8_decode(word, &character)) > 0;
         word = text_from(word, step))
        size += utf8_encode(lower + size, lower_case(character));
    return word.size == 0 && has_word(list, (Text){lower, size});
}

bool is_among(uint32_t character, const char32_t *set)
{
    while (*set && *set != character)
        set++;
    return *set;
}

bool is_cjk(uint32_t character)
{
    return (character >= 0x3040 && character <= 0x30FF) ||
           (character >= 0x3400 && character <= 0x9FFF) ||
           (character >= 0xAC00 && character <= 0xD7AF);
}

uint32_t take_last(Text *text)
{
    uint32_t character;
    for (const size_t end = text->size; text->size > 0;) {
        text->size--;
        if (utf8_decode((Text){text->start + text->size, end - text->size}, &character) > 0)
            return character;
    }
    return 0;
}

Text take_run(Text *text, bool (*test)(uint32_t character))
{
    const char *start = text->start;
    uint32_t character;
    for (int size; (size = utf8_decode(*text, &character)) > 0 && test(character);)
        *text = text_from(*text, size);
    return (Text){start, text->start - start};
}
