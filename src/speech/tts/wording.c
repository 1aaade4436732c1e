#include "src/speech/tts/wording.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"
#include "src/speech/text/dictionary.h"
#include "src/speech/text/vocabulary.h"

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

/* clang-format off */
static const struct {
    const char32_t *characters;
    const char *text; /* stands for any one of them */
} plain_forms[] = {
    {U"’‘ʼʻ´", "'"}, {U"“”„‚«»‹›「」『』¿¡™®ªº", " "}, {U"—―…•·、（）【】|", ","}, {U"。", "."},
    {U"‐‑‒–", "-"}, {U"ß", "ss"}, {U"Þ", "Th"}, {U"þ", "th"},
    {U"ﬀ", "ff"}, {U"ﬁ", "fi"}, {U"ﬂ", "fl"}, {U"ﬃ", "ffi"}, {U"ﬄ", "ffl"},
};
/* clang-format on */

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

static const char *plain_form(uint32_t character)
{
    for (size_t i = 0; i < COUNT_OF(plain_forms); i++)
        if (is_among(character, plain_forms[i].characters))
            return plain_forms[i].text;
    return NULL;
}

/* The ASCII letter that a character is a form of, or else the character. */
static uint32_t base_of(uint32_t character)
{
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

/* A dictionary's entry stays the character that it is. */
static void put_entry(Writer *writer, Text entry)
{
    put(writer, ' ');
    fwrite(entry.start, 1, entry.size, writer->out);
    writer->last = *entry.start;
    writer->after_pause = writer->after_unreadable = false;
}

static void put_unreadable(Writer *writer, uint32_t character)
{
    if (!writer->wording.unreadable)
        writer->wording.unreadable = character;
    if (!writer->after_unreadable)
        put_words(writer, " unreadable ");
    writer->after_unreadable = true;
}

/* `character` is ASCII, and stands for what is in the chunk from `at` until `next`. */
static void put_ascii(Writer *writer, char character, Text chunk, size_t at, size_t next)
{
    const bool dash =
        character == '-' && (chunk.size == next - at || memmem(chunk.start, chunk.size, "--", 2));
    const bool marks_letter = character == '.' && at == 1 && *chunk.start == 'A';
    if (isalpha((uint8_t)character) && (uint8_t)writer->last >= 0x80)
        put(writer, ' ');
    if (isalpha((uint8_t)character) || marks_letter ||
        (character == '\'' && writer->last != ' ' && isalpha(alphanumeric_at(chunk, next))))
        put(writer, character);
    else if (dash || strchr(".,;:!?(){}", character))
        put_pause(writer);
    else
        put(writer, ' ');
}

/* A chunk is a run of text between spaces. */
static void put_chunk(Writer *writer, Text chunk)
{
    for (size_t at = 0, next; at < chunk.size; at = next) {
        uint32_t character;
        next = at + utf8_decode(text_from(chunk, at), &character);
        character = base_of(character);
        const char *text = plain_form(character);
        if (text)
            for (; *text; text++)
                put_ascii(writer, *text, chunk, at, next);
        else if (character < 0x80)
            put_ascii(writer, (char)character, chunk, at, next);
        else if (stands_for_entry(character))
            put_entry(writer, (Text){chunk.start + at, next - at});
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
        if (symbol_for(character))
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
