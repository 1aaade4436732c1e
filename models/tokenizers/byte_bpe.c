/* The vocabulary spells every byte as a printable character, and words are merged in that spelling.
 */
#include "models/tokenizers/byte_bpe.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "models/tokenizers/pretokenizer.h"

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
    ByteTokenizer *tokenizer = calloc(1, sizeof *tokenizer + size * sizeof(Token));
    if (!tokenizer) {
        error_describe(error, "out of memory");
        return NULL;
    }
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
    splitter_release(&tokenizer->splitter);
    json_decref(tokenizer->vocabulary);
    json_decref(tokenizer->added);
    json_decref(tokenizer->merges);
    free(tokenizer);
}

static int look_up(const json_t *table, const char *key, size_t size)
{
    const json_t *value = json_object_getn(table, key, size);
    return value ? (int)json_integer_value(value) : -1;
}

static int rank(const void *context, Text left, size_t right_size)
{
    char key[MAX_TOKEN_BYTES + 1];
    if (left.size + right_size > MAX_TOKEN_BYTES)
        return -1;
    memcpy(key, left.start, left.size);
    key[left.size] = ' ';
    memcpy(key + left.size + 1, left.start + left.size, right_size);
    return look_up(((const ByteTokenizer *)context)->merges, key, left.size + 1 + right_size);
}

static int emit(const void *context, TokenList *list, Text symbol, Error *error)
{
    const int id = look_up(((const ByteTokenizer *)context)->vocabulary, symbol.start, symbol.size);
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
        spelt.size += look_up(tokenizer->vocabulary, end, size) < 0 ? 0 : size;
    }
    if (tokenizer->whole_words_first &&
        look_up(tokenizer->vocabulary, spelt.start, spelt.size) >= 0)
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
        const char *text = json_string_value(json_object_get(entry, "content"));
        if (text && strcmp(text, spelling) == 0)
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
