#include "models/tokenizers/pretokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <jansson.h>
#include <pcre2.h>
#include <string.h>

#define GPT2_PATTERN                                                                               \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define WHITE_SPACE "{White_Space}"

enum { MAX_PATTERN_SIZE = 1024 };

/* PCRE2's \s also takes U+180E, which is no space to the tokenizers that write these patterns. */
static void spell_out_spaces(char *out, const char *pattern)
{
    for (; *pattern; pattern++) {
        *out++ = *pattern;
        if (*pattern != '\\' || !pattern[1])
            continue;
        const char escaped = *++pattern;
        *out++ = (char)(escaped == 's' ? 'p' : escaped == 'S' ? 'P' : escaped);
        if (escaped == 's' || escaped == 'S')
            out = stpcpy(out, WHITE_SPACE);
    }
    *out = '\0';
}

static int add_pattern(Splitter *splitter, const char *pattern, Error *error)
{
    if (splitter->count == MAX_PATTERNS || strlen(pattern) > MAX_PATTERN_SIZE)
        return FAIL(error, "the pre-tokenizer has too many patterns, or too long a one");
    char spelt[MAX_PATTERN_SIZE * sizeof WHITE_SPACE];
    spell_out_spaces(spelt, pattern);
    int problem;
    PCRE2_SIZE place;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)spelt, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &problem, &place, NULL);
    if (!code)
        return FAIL(error, "the pre-tokenizer has a pattern that does not compile");
    splitter->patterns[splitter->count++] = code;
    return 0;
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcmp(value, text) == 0;
}

static int read_step(Splitter *splitter, const json_t *step, Error *error)
{
    const char *pattern =
        json_string_value(json_object_get(json_object_get(step, "pattern"), "Regex"));
    if (has_text(step, "type", "Digits"))
        return add_pattern(
            splitter,
            json_is_true(json_object_get(step, "individual_digits")) ? "\\p{N}" : "\\p{N}+", error);
    if (has_text(step, "type", "Split") && pattern && has_text(step, "behavior", "Isolated") &&
        !json_is_true(json_object_get(step, "invert")))
        return add_pattern(splitter, pattern, error);
    if (has_text(step, "type", "ByteLevel") &&
        !json_is_true(json_object_get(step, "add_prefix_space")))
        return json_is_false(json_object_get(step, "use_regex"))
                   ? 0
                   : add_pattern(splitter, GPT2_PATTERN, error);
    return FAIL(error, "the pre-tokenizer has a step that is not supported");
}

int splitter_read(Splitter *splitter, const json_t *description, Error *error)
{
    const json_t *steps = json_object_get(description, "pretokenizers");
    const json_t *last = steps ? json_array_get(steps, json_array_size(steps) - 1) : description;
    if (!has_text(last, "type", "ByteLevel"))
        return FAIL(error, "only byte-level tokenizers are supported");
    for (size_t i = 0; i + 1 < json_array_size(steps); i++)
        if (read_step(splitter, json_array_get(steps, i), error) < 0)
            return -1;
    return read_step(splitter, last, error);
}

void splitter_release(Splitter *splitter)
{
    for (int i = 0; i < splitter->count; i++)
        pcre2_code_free(splitter->patterns[i]);
    splitter->count = 0;
}

/* One pattern's position within a word that the previous pattern produced. */
typedef struct {
    Text text;
    size_t done;
} Cursor;

/* The next word is the text up to a match, or else the match. Returns its size, or 0 on failure. */
static size_t next_word(const pcre2_code *pattern, Cursor cursor, pcre2_match_data *match)
{
    const int found = pcre2_match(pattern, (PCRE2_SPTR)cursor.text.start, cursor.text.size,
                                  cursor.done, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match, NULL);
    if (found < 0)
        return found == PCRE2_ERROR_NOMATCH ? cursor.text.size - cursor.done : 0;
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(match);
    const size_t end = ends[0] > cursor.done ? ends[0] : ends[1];
    return end > cursor.done ? end - cursor.done : 0;
}

int splitter_run(const Splitter *splitter, Text text, WordHandler handler, void *context,
                 Error *error)
{
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    Cursor cursors[MAX_PATTERNS + 1] = {{text, 0}};
    int result = match ? 0 : FAIL_NO_MEMORY(error);
    for (int depth = 0; depth >= 0 && result == 0;) {
        Cursor *cursor = &cursors[depth];
        if (cursor->done == cursor->text.size) {
            depth--;
        } else if (depth == splitter->count) {
            result = handler(context, cursor->text);
            depth--;
        } else {
            const size_t size = next_word(splitter->patterns[depth], *cursor, match);
            if (size == 0)
                result = FAIL(error, "the pre-tokenizer's pattern cannot cope with this text");
            cursors[++depth] = (Cursor){{cursor->text.start + cursor->done, size}, 0};
            cursor->done += size;
        }
    }
    pcre2_match_data_free(match);
    return result;
}
