#define PCRE2_CODE_UNIT_WIDTH 8

#include "models/tokenizers/byte_bpe.h"

#include <jansson.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

/* The pre-tokenizer splits text into words. Merges never cross a word boundary. */

enum { MAX_PATTERNS = 8 };

/* Starts as all zeros. Each pattern splits the previous one's words at both ends of every match. */
typedef struct {
    pcre2_code *patterns[MAX_PATTERNS];
    int count;
} Splitter;

/* A negative result aborts splitter_run(), and is passed on. */
typedef int (*WordHandler)(void *context, Text word);

#define GPT2_PATTERN                                                                               \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define WHITE_SPACE "{White_Space}"

enum { MAX_PATTERN_SIZE = 1024 };

/* Rewrites \s as \p{White_Space}, since PCRE2's \s, unlike the publishers', matches U+180E. */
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

/* Reads the "pre_tokenizer" of a tokenizer.json. */
static int splitter_read(Splitter *splitter, const json_t *description, Error *error)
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

/* `text` is valid UTF-8. */
static int splitter_run(const Splitter *splitter, Text text, WordHandler handler, void *context,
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

/* The vocabulary maps every byte to a printable character, and merges work on those characters. */

enum { SPELLINGS = 256 + 68 };

typedef struct {
    const char *text; /* NULL for an id without a token */
    bool added;       /* an added token is plain text, not in the byte-level alphabet */
} Token;

struct ByteTokenizer {
    json_t *vocabulary, *added;
    json_t *merges; /* "left right" to its rank */
    bool whole_words_first;
    Splitter splitter;
    uint16_t spellings[256];
    uint8_t bytes[SPELLINGS];
    int size;
    Token tokens[];
};

static void spell_bytes(ByteTokenizer *tokenizer)
{
    for (int byte = 0, next = 256; byte < 256; byte++) {
        const bool printable = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        tokenizer->spellings[byte] = (uint16_t)(printable ? byte : next++);
        tokenizer->bytes[tokenizer->spellings[byte]] = (uint8_t)byte;
    }
}

static int define_token(ByteTokenizer *tokenizer, const json_t *id, Token token, Error *error)
{
    const json_int_t value = json_is_integer(id) ? json_integer_value(id) : -1;
    if (!token.text || strlen(token.text) > MAX_TOKEN_BYTES || value < 0 ||
        value >= tokenizer->size)
        return FAIL(error, "token %lld is too long, or outside the model's vocabulary of %d",
                    (long long)value, tokenizer->size);
    tokenizer->tokens[value] = token;
    return 0;
}

static int read_tokens(ByteTokenizer *tokenizer, Error *error)
{
    json_t *vocabulary = tokenizer->vocabulary;
    for (void *at = json_object_iter(vocabulary); at; at = json_object_iter_next(vocabulary, at))
        if (define_token(tokenizer, json_object_iter_value(at),
                         (Token){json_object_iter_key(at), false}, error) < 0)
            return -1;
    for (size_t i = 0; i < json_array_size(tokenizer->added); i++) {
        const json_t *entry = json_array_get(tokenizer->added, i);
        const char *text = json_is_true(json_object_get(entry, "special"))
                               ? ""
                               : json_string_value(json_object_get(entry, "content"));
        if (define_token(tokenizer, json_object_get(entry, "id"), (Token){text, true}, error) < 0)
            return -1;
    }
    return 0;
}

static int read_merges(ByteTokenizer *tokenizer, const json_t *merges, Error *error)
{
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *merge = json_array_get(merges, i);
        const char *left = json_string_value(json_array_get(merge, 0));
        const char *right = json_string_value(json_array_get(merge, 1));
        char joined[2 * MAX_TOKEN_BYTES + 2];
        const bool paired = left && right && strlen(left) + strlen(right) <= MAX_TOKEN_BYTES;
        if (paired)
            snprintf(joined, sizeof joined, "%s %s", left, right);
        else if (!json_is_string(merge))
            return FAIL(error, "merge %zu is damaged", i);
        if (json_object_set_new_nocheck(tokenizer->merges,
                                        paired ? joined : json_string_value(merge),
                                        json_integer((json_int_t)i)) < 0)
            return FAIL_NO_MEMORY(error);
    }
    return 0;
}

static int read_description(ByteTokenizer *tokenizer, json_t *description, Error *error)
{
    const json_t *model = json_object_get(description, "model");
    const json_t *normaliser = json_object_get(description, "normalizer");
    const json_t *merges = json_object_get(model, "merges");
    tokenizer->vocabulary = json_incref(json_object_get(model, "vocab"));
    tokenizer->added = json_incref(json_object_get(description, "added_tokens"));
    tokenizer->merges = json_object();
    tokenizer->whole_words_first = json_is_true(json_object_get(model, "ignore_merges"));
    spell_bytes(tokenizer);
    if (!json_is_object(tokenizer->vocabulary) || !json_is_array(merges))
        return FAIL(error, "only BPE tokenizers are supported");
    if (normaliser && !json_is_null(normaliser))
        return FAIL(error, "a tokenizer with a normalizer is not supported");
    if (splitter_read(&tokenizer->splitter, json_object_get(description, "pre_tokenizer"), error) <
        0)
        return -1;
    return read_tokens(tokenizer, error) < 0 ? -1 : read_merges(tokenizer, merges, error);
}

ByteTokenizer *byte_tokenizer_read(json_t *description, int size, Error *error)
{
    ByteTokenizer *tokenizer = allocate(sizeof *tokenizer + size * sizeof(Token), error);
    if (!tokenizer)
        return NULL;
    tokenizer->size = size;
    if (read_description(tokenizer, description, error) == 0)
        return tokenizer;
    byte_tokenizer_destroy(tokenizer);
    return NULL;
}

void byte_tokenizer_destroy(ByteTokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    for (int i = 0; i < tokenizer->splitter.count; i++)
        pcre2_code_free(tokenizer->splitter.patterns[i]);
    json_decref(tokenizer->vocabulary);
    json_decref(tokenizer->added);
    json_decref(tokenizer->merges);
    free(tokenizer);
}

static int rank(const void *context, Text left, size_t right_size)
{
    char key[MAX_TOKEN_BYTES + 1];
    if (left.size + right_size > MAX_TOKEN_BYTES)
        return -1;
    memcpy(key, left.start, left.size);
    key[left.size] = ' ';
    memcpy(key + left.size + 1, left.start + left.size, right_size);
    return table_find(((const ByteTokenizer *)context)->merges, key, left.size + 1 + right_size);
}

static int emit(const void *context, TokenList *list, Text symbol, Error *error)
{
    const int id =
        table_find(((const ByteTokenizer *)context)->vocabulary, symbol.start, symbol.size);
    return id < 0 ? FAIL(error, "the tokenizer has a merge that makes no token")
                  : token_list_add(list, id, error);
}

typedef struct {
    const ByteTokenizer *tokenizer;
    TokenList *list;
    char *spelt;
    Error *error;
} Encoder;

/* A byte that has no token is left out, as the publishers' own code does. */
static int encode_word(void *context, Text word)
{
    static const MergeRules rules = {rank, emit};
    const Encoder *encoder = context;
    const ByteTokenizer *tokenizer = encoder->tokenizer;
    Text spelt = {encoder->spelt, 0};
    for (size_t i = 0; i < word.size; i++) {
        char *end = encoder->spelt + spelt.size;
        const int size = utf8_encode(end, tokenizer->spellings[(uint8_t)word.start[i]]);
        spelt.size += table_find(tokenizer->vocabulary, end, size) < 0 ? 0 : size;
    }
    if (tokenizer->whole_words_first &&
        table_find(tokenizer->vocabulary, spelt.start, spelt.size) >= 0)
        return emit(tokenizer, encoder->list, spelt, encoder->error);
    return merge_word(&rules, tokenizer, encoder->list, spelt, encoder->error);
}

int byte_tokenizer_encode(const ByteTokenizer *tokenizer, TokenList *list, Text text, Error *error)
{
    if (check_text(text, error) < 0)
        return -1;
    Encoder encoder = {tokenizer, list, malloc(2 * text.size + 1), error};
    const int result = encoder.spelt
                           ? splitter_run(&tokenizer->splitter, text, encode_word, &encoder, error)
                           : FAIL_NO_MEMORY(error);
    free(encoder.spelt);
    return result;
}

int32_t byte_tokenizer_control(const ByteTokenizer *tokenizer, const char *spelling)
{
    for (size_t i = 0; i < json_array_size(tokenizer->added); i++) {
        const json_t *entry = json_array_get(tokenizer->added, i);
        if (has_text(entry, "content", spelling))
            return (int32_t)json_integer_value(json_object_get(entry, "id"));
    }
    return -1;
}

bool byte_tokenizer_defines(const ByteTokenizer *tokenizer, int32_t id)
{
    return tokenizer->tokens[id].text != NULL;
}

size_t byte_tokenizer_decode(const ByteTokenizer *tokenizer, char out[MAX_TOKEN_BYTES], int32_t id)
{
    const Token token = tokenizer->tokens[id];
    Text rest = {token.text ? token.text : "", token.text ? strlen(token.text) : 0};
    if (token.added) {
        memcpy(out, rest.start, rest.size);
        return rest.size;
    }
    size_t size = 0;
    uint32_t character;
    for (int used; (used = utf8_decode(rest, &character)) > 0; rest = text_from(rest, used))
        out[size++] = (char)(character < SPELLINGS ? tokenizer->bytes[character] : '?');
    return size;
}
