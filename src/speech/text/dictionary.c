#include "src/speech/text/dictionary.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/words.h"
#include "src/speech/text/characters.h"
#include "src/speech/text/sounds.h"

enum {
    MAX_FILE_BYTES = 1 << 20,
    MAX_ENTRIES = 50000,
    MAX_FIELD_BYTES = 200,
    FIRST_ENTRY = 0xF0000
};

struct Dictionary {
    Entry *entries;
    int count;
    char text[]; /* the file in UTF-8 */
};

/* Reading the file. */

typedef struct {
    const char *path;
    int line;
    Error *error;
} Place;

#define FAIL_AT(place, format, ...)                                                                \
    FAIL((place)->error, "voice.dictionary: %s:%d: " format, (place)->path, (place)->line,         \
         __VA_ARGS__)

static bool is_padding(uint32_t character)
{
    return is_among(character, U" \t\u00A0\uFEFF");
}

static Text trimmed(Text text, const char32_t *endings)
{
    take_run(&text, is_padding);
    uint32_t last;
    for (Text shorter = text; is_padding(last = take_last(&shorter)) || is_among(last, endings);)
        text = shorter;
    return text;
}

/* Removes a pair of the marks from around the text, if it has one. */
static bool unwrap(Text *text, const char32_t *marks)
{
    uint32_t first = 0;
    Text inner = text_from(*text, utf8_decode(*text, &first));
    if (!is_among(first, marks) || !is_among(take_last(&inner), marks))
        return false;
    *text = trimmed(inner, U"");
    return true;
}

static Text field_of(Text text)
{
    text = trimmed(text, U"");
    unwrap(&text, U"\"“”„'‘’");
    return text;
}

static const char *find_in(Text text, const char *wanted)
{
    return memmem(text.start, text.size, wanted, strlen(wanted));
}

/* As CMUdict writes them, so that they need no slashes. */
static bool is_bare_arpabet(Text text)
{
    Sounds sounds;
    return (find_in(text, "1") || find_in(text, "0")) && parse_arpabet(&sounds, text).size == 0;
}

/* The separators are in order of certainty. A space serves only where nothing else could be meant.
 */
static bool split_line(Text line, Text *word, Text *reading)
{
    static const char *const separators[] = {" = ", " => ", " -> ", "\t",  "→", "=>", "->",
                                             "=",   ": ",   " - ",  " – ", ";", ",",  "  ",
                                             " /",  " [",   ":",    "|",   " "};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        const char *separator = separators[i], *at = find_in(text_from(line, 1), separator);
        if (!at)
            continue;
        *word = field_of((Text){line.start, at - line.start});
        *reading = field_of(text_from(line, at - line.start + strcspn(separator, "/[")));
        return strcmp(separator, " ") != 0 || !find_in(*reading, " ") || is_bare_arpabet(*reading);
    }
    return false;
}

static bool has_syllables(Text respelling)
{
    int stressed = 0, plain = 0;
    for (Text rest = respelling; rest.size > 0; rest = text_from(rest, rest.size > 0)) {
        stressed += take_run(&rest, is_upper_case).size > 1;
        plain += take_run(&rest, is_lower_case).size > 0;
        if (rest.size > 0 && *rest.start != '-')
            return false;
    }
    return stressed > 0 && plain > 0 && find_in(respelling, "-");
}

/* A word with no stress marked gets it on its first full vowel. */
static void ensure_stress(Sounds *sounds)
{
    int first = -1;
    for (int i = sounds->count - 1; i >= 0; i--) {
        if (sounds->at[i] & STRESSED)
            return;
        first = is_vowel(sounds->at[i]) && sounds->at[i] != PH_AX ? i : first;
    }
    if (first >= 0)
        sounds->at[first] |= STRESSED;
}

static int read_sounds(Sounds *sounds, Text text, const Place *place)
{
    const bool is_ipa = utf8_count(text) < text.size || !find_in(text, " ");
    Text wrong = parse_arpabet(sounds, text);
    if (wrong.size > 0 && is_ipa)
        wrong = parse_ipa(sounds, text);
    if (wrong.size > 0 || sounds->count == 0)
        return FAIL_AT(place, "\"%.*s\" is no phoneme; write ARPAbet, as in /hh ax l ow1/, or IPA",
                       (int)wrong.size, wrong.start);
    if (sounds->count == MAX_SOUNDS)
        return FAIL_AT(place, "an entry may have %d phonemes", MAX_SOUNDS - 1);
    ensure_stress(sounds);
    return 0;
}

static bool is_heading(const Dictionary *dictionary, Text word, Text reading)
{
    return dictionary->count == 0 &&
           is_listed("word words term text name written spelling", word) &&
           is_listed("pronunciation respelling phonemes sounds reading spoken say", reading);
}

static int read_line(Dictionary *dictionary, Text line, const Place *place)
{
    const char *comment = find_in(line, " # ");
    line = trimmed((Text){line.start, comment ? (size_t)(comment - line.start) : line.size}, U",;");
    if (line.size == 0 || *line.start == '#' || *line.start == ';' || text_starts_with(line, "//"))
        return 0;
    Entry entry = {.respelling = text_of("")};
    Text reading;
    if (!split_line(line, &entry.word, &reading) || entry.word.size == 0 || reading.size == 0)
        return FAIL_AT(place, "%s", "cannot tell the word from its sound; write WORD = SOUND");
    if (is_heading(dictionary, entry.word, reading))
        return 0;
    if (entry.word.size > MAX_FIELD_BYTES || reading.size > MAX_FIELD_BYTES)
        return FAIL_AT(place, "a word and its sound may each have %d bytes", MAX_FIELD_BYTES);
    if (dictionary->count == MAX_ENTRIES)
        return FAIL_AT(place, "there are more than %d entries", MAX_ENTRIES);
    if (unwrap(&reading, U"/[]") || is_bare_arpabet(reading) || find_in(reading, "ˈ")) {
        if (read_sounds(&entry.sounds, reading, place) < 0)
            return -1;
    } else if (is_among((uint8_t)*reading.start, U"/[")) {
        return FAIL_AT(place, "the %c before the phonemes is never closed", *reading.start);
    } else {
        entry.respelling = reading;
        entry.has_syllables = has_syllables(reading);
    }
    dictionary->entries[dictionary->count++] = entry;
    return 0;
}

static bool is_in_line(uint32_t character)
{
    return character != '\r' && character != '\n' && character != '\0';
}

/* `whole` is false if the text stops where the file could not be decoded. */
static int read_lines(Dictionary *dictionary, Text text, bool whole, Place *place)
{
    for (;; place->line++) {
        const Text line = take_run(&text, is_in_line);
        if (text.size == 0 ? !whole : *text.start == '\0')
            return FAIL_AT(place, "%s", "this is not UTF-8; save the file as that");
        if (read_line(dictionary, line, place) < 0)
            return -1;
        if (text.size == 0)
            return 0;
        text = text_from(text, text_starts_with(text, "\r\n") ? 2 : 1);
    }
}

static int decode(Dictionary *dictionary, char *bytes, size_t size, Place *place)
{
    const bool is_wide = size >= 2 && (uint8_t)bytes[0] >= 0xFE && (uint8_t)bytes[1] >= 0xFE;
    iconv_t converter = iconv_open("UTF-8", is_wide ? "UTF-16" : "UTF-8");
    if ((intptr_t)converter == -1)
        return FAIL_AT(place, "cannot decode it: %s", strerror(errno));
    char *end = dictionary->text;
    iconv(converter, &bytes, &size, &end, &(size_t){2 * size});
    iconv_close(converter);
    const Text text = {dictionary->text, end - dictionary->text};
    const Text valid = {text.start, utf8_valid_size(text)};
    return read_lines(dictionary, valid, size == 0 && valid.size == text.size, place);
}

/* Returns the size, or -1. Without O_NONBLOCK, opening a FIFO could block forever. */
static ssize_t read_file(char *bytes, const char *path, Error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = 0, got = -1;
    while (file >= 0 && (got = read_some(file, bytes + size, MAX_FILE_BYTES + 1 - size)) > 0)
        size += got;
    if (got < 0)
        error_describe(error, "voice.dictionary: cannot read %s: %s", path, strerror(errno));
    if (size > MAX_FILE_BYTES)
        error_describe(error, "voice.dictionary: %s is larger than 1 MiB", path);
    if (file >= 0)
        close(file);
    return got < 0 || size > MAX_FILE_BYTES ? -1 : size;
}

Dictionary *dictionary_load(const char *path, Error *error)
{
    char *bytes = allocate(MAX_FILE_BYTES + 1, error);
    const ssize_t size = bytes ? read_file(bytes, path, error) : -1;
    Dictionary *dictionary = size < 0 ? NULL : allocate(sizeof *dictionary + 2 * size, error);
    if (dictionary && (!(dictionary->entries = allocate(MAX_ENTRIES * sizeof(Entry), error)) ||
                       decode(dictionary, bytes, size, &(Place){path, 1, error}) < 0)) {
        dictionary_destroy(dictionary);
        dictionary = NULL;
    }
    free(bytes);
    return dictionary;
}

void dictionary_destroy(Dictionary *dictionary)
{
    if (dictionary)
        free(dictionary->entries);
    free(dictionary);
}

int dictionary_count_phonemes(const Dictionary *dictionary)
{
    int count = 0;
    for (int i = 0; i < dictionary->count; i++)
        count += dictionary->entries[i].sounds.count > 0;
    return count;
}

/* Finding its words in a sentence. */

static uint32_t folded(uint32_t character)
{
    return is_among(character, U"’ʼ") ? '\'' : is_padding(character) ? ' ' : lower_case(character);
}

static bool is_in_word(uint32_t character)
{
    return (is_letter(character) && !is_cjk(character)) || (character >= '0' && character <= '9');
}

/* Returns the size of `word` at the start of `text`, in any case, or 0. */
static size_t match(Text word, Text text)
{
    const size_t size = text.size;
    uint32_t wanted = 0, found = 0;
    while (word.size > 0) {
        word = text_from(word, utf8_decode(word, &wanted));
        const int step = utf8_decode(text, &found);
        if (step == 0 || folded(wanted) != folded(found))
            return 0;
        text = text_from(text, step);
    }
    return is_in_word(wanted) && utf8_decode(text, &found) > 0 && is_in_word(found)
               ? 0
               : size - text.size;
}

/* "US" and "IT" must not change "us" and "it". */
static bool needs_its_case(Text word)
{
    enum { LONGEST_INITIALISM = 4 };
    return take_run(&word, is_upper_case).size <= LONGEST_INITIALISM && word.size == 0;
}

/* The longest wins, then one in the text's own case, and then the last. */
static const Entry *find_entry(const Dictionary *dictionary, Text text, size_t *size)
{
    const Entry *best = NULL;
    size_t best_rank = 1;
    for (const Entry *entry = dictionary->entries; entry < dictionary->entries + dictionary->count;
         entry++) {
        const size_t found = match(entry->word, text);
        const bool exact =
            found == entry->word.size && memcmp(entry->word.start, text.start, found) == 0;
        if (2 * found + exact >= best_rank && (exact || !needs_its_case(entry->word))) {
            best = entry;
            best_rank = 2 * found + exact;
            *size = found;
        }
    }
    return best;
}

/* Returns false if the voice cannot use the entry. */
static bool write_entry(FILE *out, const Dictionary *dictionary, const Entry *entry,
                        bool takes_sounds)
{
    char bytes[4];
    if (takes_sounds && (entry->has_syllables || entry->sounds.count > 0))
        return fwrite(bytes, 1, utf8_encode(bytes, FIRST_ENTRY + (entry - dictionary->entries)),
                      out);
    for (size_t i = 0; i < entry->respelling.size; i++) {
        const uint8_t byte = entry->respelling.start[i];
        fputc(byte < ' ' ? ' ' : entry->has_syllables ? tolower(byte) : byte, out);
    }
    return entry->respelling.size > 0;
}

/* A word may start right after a number, as a unit does. */
char *dictionary_apply(const Dictionary *dictionary, Text sentence, bool takes_sounds)
{
    char *result = NULL;
    size_t size, result_size;
    FILE *out = open_memstream(&result, &result_size);
    if (!out)
        return NULL;
    for (uint32_t previous = 0, next; sentence.size > 0; sentence = text_from(sentence, size)) {
        size = utf8_decode(sentence, &next);
        const bool inside =
            is_in_word(previous) && is_in_word(next) && (is_letter(previous) || !is_letter(next));
        const Entry *entry = inside ? NULL : find_entry(dictionary, sentence, &size);
        fputs(entry && is_in_word(previous) ? " " : "", out);
        if (!entry || !write_entry(out, dictionary, entry, takes_sounds))
            fwrite(sentence.start, 1, size, out);
        previous = take_last(&(Text){sentence.start, size});
        if (entry && utf8_decode(text_from(sentence, size), &next) > 0 && is_in_word(next))
            fputc(' ', out);
    }
    if (fclose(out) == 0)
        return result;
    free(result);
    return NULL;
}

bool stands_for_entry(uint32_t character)
{
    return character >= FIRST_ENTRY && character < FIRST_ENTRY + MAX_ENTRIES;
}

const Entry *dictionary_entry(const Dictionary *dictionary, uint32_t character)
{
    return dictionary && character - FIRST_ENTRY < (uint32_t)dictionary->count
               ? &dictionary->entries[character - FIRST_ENTRY]
               : NULL;
}
