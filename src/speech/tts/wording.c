#include "src/speech/tts/wording.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <uchar.h>

#include "src/base/words.h"

/* The base letter of each accented one, from U+00C0 and from U+1E00. "_" means none. */
enum { FIRST_ACCENTED = 0xC0, FIRST_ADDITIONAL = 0x1E00 };
static const char accented[] = "AAAAAAECEEEEIIIIDNOOOOO_OUUUUY__aaaaaaeceeeeiiiidnooooo_ouuuuy_y"
                               "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL"
                               "lLlNnNnNnnNnOoOoOoEeRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs"
                               "bBBb___Cc_DDd____FfG___IKkl__NnOOo__Pp_____tTtTUu_VYyZz_________"
                               "____DDdLLlNNnAaIiOoUuUuUuUuUu_AaAa__GgGgKkOoOo__jDDdGg__NnAa__Oo"
                               "AaAaEeEeIiIiOoOoRrRrUuUuSsTt__Hh";
static const char additional[] = "AaBbBbBbCcDdDdDdDdDdEeEeEeEeEeFfGgHhHhHhHhHhIiIiKkKkKkLlLlLlLlMm"
                                 "MmMmNnNnNnNnOoOoOoOoPpPpRrRrRrRrSsSsSsSsSsTtTtTtTtUuUuUuUuUuVvVv"
                                 "WwWwWwWwWwXxXxYyZzZzZzhtwyasss__AaAaAaAaAaAaAaAaAaAaAaAaEeEeEeEe"
                                 "EeEeEeEeIiIiOoOoOoOoOoOoOoOoOoOoOoOoUuUuUuUuUuUuUuYyYyYyYy____Yy";

/* Characters of a set, and the ASCII that stands for any one of them. */
typedef struct {
    const char32_t *characters;
    const char *text;
} Substitute;

/* clang-format off */
static const Substitute plain_forms[] = {
    {U"’‘ʼʻ´′", "'"}, {U"“”„‚«»‹›″「」『』¿¡™®ªº", " "}, {U"—―…•·、（）【】", ", "}, {U"。", ". "},
    {U"‐‑‒–", "-"}, {U"⁄", "/"}, {U"ß", "ss"}, {U"Þ", "Th"}, {U"þ", "th"},
    {U"ﬀ", "ff"}, {U"ﬁ", "fi"}, {U"ﬂ", "fl"}, {U"ﬃ", "ffi"}, {U"ﬄ", "ffl"},
    {U"@", " at "}, {U"#", " hash "}, {U"%", " percent "}, {U"&", " and "}, {U"*", " star "},
    {U"+", " plus "}, {U"=", " equals "}, {U"^", " caret "}, {U"~", " tilde "},
    {U"<", " less than "}, {U">", " greater than "}, {U"≤", " at most "}, {U"≥", " at least "},
    {U"≠", " is not "}, {U"≈", " about "}, {U"×", " times "}, {U"÷", " divided by "},
    {U"−", " minus "}, {U"±", " plus or minus "}, {U"√", " root "}, {U"∞", " infinity "},
    {U"→⇒", " to "}, {U"²", " squared "}, {U"³", " cubed "}, {U"°", " degrees "},
    {U"½", " one half "}, {U"⅓", " one third "}, {U"⅔", " two thirds "},
    {U"¼", " one quarter "}, {U"¾", " three quarters "},
    {U"$", " dollar "}, {U"£", " pound "}, {U"€", " euro "}, {U"¥", " yen "}, {U"₹", " rupee "},
    {U"¢", " cents "}, {U"§", " section "}, {U"¶", " paragraph "}, {U"№", " number "},
    {U"α", " alpha "}, {U"β", " beta "}, {U"γ", " gamma "}, {U"δΔ", " delta "},
    {U"θ", " theta "}, {U"λ", " lambda "}, {U"µμ", " micro "}, {U"π", " pi "},
    {U"σΣ", " sigma "}, {U"ωΩ", " omega "}, {U"\\", " backslash "},
};
/* clang-format on */

/* Punctuation that is read out in a URL or an e-mail address. */
static const Substitute address_marks[] = {
    {U":", " colon "}, {U"-", " dash "}, {U"_", " underscore "}, {U"?", " question mark "}};

static const struct {
    uint32_t first, last;
    const char *language;
} scripts[] = {
    {0x0370, 0x03FF, "el"}, {0x0400, 0x052F, "ru"},  {0x0530, 0x058F, "hy"}, {0x0590, 0x05FF, "he"},
    {0x0600, 0x06FF, "ar"}, {0x0900, 0x097F, "hi"},  {0x0980, 0x09FF, "bn"}, {0x0B80, 0x0BFF, "ta"},
    {0x0C00, 0x0C7F, "te"}, {0x0E00, 0x0E7F, "th"},  {0x10A0, 0x10FF, "ka"}, {0x3040, 0x30FF, "ja"},
    {0xAC00, 0xD7AF, "ko"}, {0x3400, 0x9FFF, "cmn"},
};

typedef struct {
    FILE *out;
    Wording wording;
    char last; /* the last character written */
    bool after_pause, after_unreadable;
} Writer;

static const char *substitute(const Substitute *table, size_t count, uint32_t character)
{
    for (size_t i = 0; i < count; i++)
        for (const char32_t *member = table[i].characters; *member; member++)
            if (*member == character)
                return table[i].text;
    return NULL;
}

/* The ASCII letter, digit or mark that a character is a form of, or else the character. */
static uint32_t base_of(uint32_t character)
{
    enum { FIRST_WIDE = 0xFF01, LAST_WIDE = 0xFF5E };
    if (character >= FIRST_WIDE && character <= LAST_WIDE)
        return character - FIRST_WIDE + '!';
    const uint32_t letter = character - FIRST_ACCENTED < sizeof accented - 1
                                ? (uint8_t)accented[character - FIRST_ACCENTED]
                            : character - FIRST_ADDITIONAL < sizeof additional - 1
                                ? (uint8_t)additional[character - FIRST_ADDITIONAL]
                                : '_';
    return letter == '_' ? character : letter;
}

/* Combining accents, joiners and marks of direction. */
static bool is_soundless(uint32_t character)
{
    return (character >= 0x300 && character < 0x370) ||
           (character >= 0x200B && character <= 0x200F) ||
           (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2060 && character <= 0x206F);
}

/* The ASCII form of the letter or digit at `at`, or 0 if there is none. */
static int alphanumeric_at(Text text, size_t at)
{
    uint32_t character = 0;
    if (at < text.size)
        utf8_decode(text_from(text, at), &character);
    character = base_of(character);
    return character < 0x80 && isalnum((int)character) ? (int)character : 0;
}

static void put(Writer *writer, char character)
{
    if (character != ' ' || writer->last != ' ')
        fputc(writer->last = character, writer->out);
    if (isalpha((uint8_t)character))
        writer->after_pause = writer->after_unreadable = false;
}

static void put_pause(Writer *writer)
{
    put(writer, ' ');
    if (!writer->after_pause)
        put(writer, WORD_PAUSE);
    put(writer, ' ');
    writer->after_pause = true;
}

static void put_words(Writer *writer, const char *words)
{
    while (*words)
        put(writer, *words++);
}

static void put_digit(Writer *writer, char digit)
{
    static const char *const names[] = {" zero ", " one ", " two ",   " three ", " four ",
                                        " five ", " six ", " seven ", " eight ", " nine "};
    put_words(writer, names[digit - '0']);
}

static void put_unreadable(Writer *writer, uint32_t character)
{
    if (!writer->wording.unreadable)
        writer->wording.unreadable = character;
    if (!writer->after_unreadable)
        put_words(writer, " unreadable ");
    writer->after_unreadable = true;
}

/* A stop after a single letter marks an initial, unless a word follows at once, as in x.com. */
static void put_stop(Writer *writer, Text chunk, size_t at)
{
    const bool after_initial =
        at > 0 && alphanumeric_at(chunk, at - 1) && (at == 1 || !alphanumeric_at(chunk, at - 2));
    const bool joined = alphanumeric_at(chunk, at + 1) && (at == 0 || chunk.start[at - 1] != '.');
    if (after_initial && !(joined && alphanumeric_at(chunk, at + 2)))
        put(writer, ' ');
    else if (joined)
        put_words(writer, " dot ");
    else
        put_pause(writer);
}

/* `character` is ASCII, and stands for what is in the chunk from `at` until `next`. */
static void put_ascii(Writer *writer, char character, Text chunk, size_t at, size_t next)
{
    const bool dash =
        character == '-' && (chunk.size == next - at || memmem(chunk.start, chunk.size, "--", 2));
    if (isalpha((uint8_t)character) ||
        (character == '\'' && writer->last != ' ' && isalpha(alphanumeric_at(chunk, next))))
        put(writer, character);
    else if (character >= '0' && character <= '9')
        put_digit(writer, character);
    else if (character == '.')
        put_stop(writer, chunk, at);
    else if (character == '/')
        put_words(writer, " slash ");
    else if (dash || strchr(",;:!?(){}", character))
        put_pause(writer);
    else
        put(writer, ' ');
}

static bool is_address(Text chunk)
{
    const char *at_sign = memchr(chunk.start, '@', chunk.size);
    return memmem(chunk.start, chunk.size, "://", 3) ||
           memmem(chunk.start, chunk.size, "www.", 4) || (at_sign && at_sign > chunk.start);
}

/* A chunk is a run of text between spaces. */
static void put_chunk(Writer *writer, Text chunk)
{
    const bool address = is_address(chunk);
    for (size_t at = 0, next; at < chunk.size; at = next) {
        uint32_t character;
        next = at + utf8_decode(text_from(chunk, at), &character);
        character = base_of(character);
        const char *text = address && next < chunk.size
                               ? substitute(address_marks, COUNT_OF(address_marks), character)
                               : NULL;
        if (text || (text = substitute(plain_forms, COUNT_OF(plain_forms), character)))
            for (; *text; text++)
                put_ascii(writer, *text, chunk, at, next);
        else if (character < 0x80)
            put_ascii(writer, (char)character, chunk, at, next);
        else if (!is_soundless(character))
            put_unreadable(writer, character);
    }
    put(writer, ' ');
}

/* Sets `is_question` and `is_unfinished` from the sentence's final punctuation. */
static void note_ending(Wording *wording, Text sentence)
{
    for (uint32_t character; sentence.size > 0;) {
        const bool in_word = alphanumeric_at(sentence, 0);
        sentence = text_from(sentence, utf8_decode(sentence, &character));
        character = base_of(character);
        wording->is_question = !in_word && (wording->is_question || character == '?');
        wording->is_unfinished = character == ',' || character == U'—';
    }
}

Wording word_sentence(Text sentence)
{
    Writer writer = {.last = ' ', .after_pause = true};
    size_t size;
    if (!(writer.out = open_memstream(&writer.wording.words, &size)))
        return (Wording){0};
    note_ending(&writer.wording, sentence);
    while (sentence.size > 0) {
        const char *space = memchr(sentence.start, ' ', sentence.size);
        const Text chunk = {sentence.start,
                            space ? (size_t)(space - sentence.start) : sentence.size};
        put_chunk(&writer, chunk);
        sentence = text_from(sentence, chunk.size + (space != NULL));
    }
    if (fclose(writer.out) == 0)
        return writer.wording;
    free(writer.wording.words);
    return (Wording){0};
}

/* Japanese has Chinese characters too, so the earliest script in the table wins. */
const char *foreign_language(Text sentence)
{
    size_t earliest = COUNT_OF(scripts);
    int lead = 0;
    for (uint32_t character; sentence.size > 0;) {
        lead -= isalpha(alphanumeric_at(sentence, 0)) != 0;
        sentence = text_from(sentence, utf8_decode(sentence, &character));
        if (substitute(plain_forms, COUNT_OF(plain_forms), character))
            continue;
        for (size_t i = 0; i < COUNT_OF(scripts); i++) {
            if (character >= scripts[i].first && character <= scripts[i].last) {
                lead++;
                earliest = i < earliest ? i : earliest;
            }
        }
    }
    return lead > 0 ? scripts[earliest].language : NULL;
}
