#include "models/tokenizers/sentencepiece.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/bytes.h"

#define SPACE "\xE2\x96\x81"

enum {
    MAX_PIECES = 1 << 18,
    MAX_CONTROLS = 256,
    /* The longest replacement in NFKC is 33 bytes. */
    MAX_REPLACEMENT = 64,
    MAX_MATCH = 64,
};

enum { PIECE_ORDINARY = 1, PIECE_USER_DEFINED = 4, PIECE_BYTE = 6, MODEL_BPE = 2 };

struct SentencePiece {
    json_t *pieces; /* ids of the normal pieces; a lower id merges first */
    int size;
    int32_t bytes[256];
    struct {
        Text text;
        int32_t id;
    } controls[MAX_CONTROLS];
    int control_count;
    Text trie, replacements; /* the normaliser */
    char file[];
};

/* A protocol buffer's field, of which only a number's `value` or a string's `bytes` is set. */
typedef struct {
    uint64_t number, value;
    Text bytes;
} Field;

static bool read_varint(Text *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        const uint8_t byte = (uint8_t)*rest->start;
        *rest = text_from(*rest, 1);
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Returns false at the end, and on damage, for which it also sets `error`. */
static bool read_field(Text *rest, Field *field, Error *error)
{
    if (rest->size == 0 || error_is_set(error))
        return false;
    uint64_t tag, size = 0;
    bool sound = read_varint(rest, &tag);
    *field = (Field){.number = tag >> 3, .bytes.start = ""};
    if (tag % 8 == 0)
        sound &= read_varint(rest, &field->value);
    else if (tag % 8 == 2)
        sound &= read_varint(rest, &size);
    else
        size = tag % 8 == 1 ? 8 : tag % 8 == 5 ? 4 : UINT64_MAX;
    if (!sound || size > rest->size) {
        error_describe(error, "damaged, cut short, or no SentencePiece model");
        return false;
    }
    field->bytes = (Text){rest->start, size};
    *rest = text_from(*rest, size);
    return true;
}

static Field find_field(Text message, uint64_t number, uint64_t absent, Error *error)
{
    Field found = {number, absent, {"", 0}};
    for (Field field; read_field(&message, &field, error);)
        if (field.number == number)
            found = field;
    return found;
}

static int add_piece(SentencePiece *tokenizer, Text message, Error *error)
{
    const Text text = find_field(message, 1, 0, error).bytes;
    const uint64_t type = find_field(message, 3, PIECE_ORDINARY, error).value;
    const int32_t id = tokenizer->size++;
    if (id == MAX_PIECES || text.size == 0)
        return FAIL(error, "piece %d is empty, or past the limit", id);
    if (type == PIECE_BYTE && text.size == strlen("<0x00>"))
        tokenizer->bytes[strtoul((char[]){text.start[3], text.start[4], 0}, NULL, 16) % 256] = id;
    if (type == PIECE_USER_DEFINED) {
        if (tokenizer->control_count == MAX_CONTROLS)
            return FAIL(error, "there are more than %d user-defined pieces", MAX_CONTROLS);
        tokenizer->controls[tokenizer->control_count].text = text;
        tokenizer->controls[tokenizer->control_count++].id = id;
    }
    if (type == PIECE_ORDINARY && json_object_setn_new_nocheck(tokenizer->pieces, text.start,
                                                               text.size, json_integer(id)) < 0)
        return FAIL_NO_MEMORY(error);
    return 0;
}

static int read_normaliser(SentencePiece *tokenizer, Text message, Error *error)
{
    const Text map = find_field(message, 2, 0, error).bytes;
    if (map.size == 0)
        return 0;
    const uint64_t size = map.size >= 4 ? get_le((const uint8_t *)map.start, 4) : UINT32_MAX;
    if (size + 4 > map.size)
        return FAIL(error, "the normaliser is damaged");
    tokenizer->trie = (Text){map.start + 4, size};
    tokenizer->replacements = text_from(map, 4 + size);
    return 0;
}

static int read_model(SentencePiece *tokenizer, Text rest, Error *error)
{
    memset(tokenizer->bytes, -1, sizeof tokenizer->bytes);
    for (Field field; read_field(&rest, &field, error);) {
        if (field.number == 1)
            add_piece(tokenizer, field.bytes, error);
        else if (field.number == 2 && find_field(field.bytes, 3, 1, error).value != MODEL_BPE)
            error_describe(error, "only BPE models are supported");
        else if (field.number == 3)
            read_normaliser(tokenizer, field.bytes, error);
    }
    for (int byte = 0; byte < 256; byte++)
        if (tokenizer->bytes[byte] < 0)
            return FAIL(error, "there is no piece for the byte 0x%02X", byte);
    return error_is_set(error) ? -1 : 0;
}

SentencePiece *sentencepiece_read(const uint8_t *bytes, size_t size, Error *error)
{
    SentencePiece *tokenizer = allocate(sizeof *tokenizer + size, error);
    if (!tokenizer)
        return NULL;
    tokenizer->pieces = json_object();
    if (read_model(tokenizer, (Text){memcpy(tokenizer->file, bytes, size), size}, error) == 0)
        return tokenizer;
    sentencepiece_destroy(tokenizer);
    return NULL;
}

void sentencepiece_destroy(SentencePiece *tokenizer)
{
    if (tokenizer)
        json_decref(tokenizer->pieces);
    free(tokenizer);
}

int sentencepiece_size(const SentencePiece *tokenizer)
{
    return tokenizer->size;
}

/* Returns the size of the longest control token that `text` starts with, or 0. */
static size_t match_control(const SentencePiece *tokenizer, Text text, int32_t *id)
{
    size_t longest = 0;
    for (int i = 0; i < tokenizer->control_count; i++) {
        const Text control = tokenizer->controls[i].text;
        if (control.size > longest && control.size <= text.size &&
            memcmp(control.start, text.start, control.size) == 0) {
            longest = control.size;
            *id = tokenizer->controls[i].id;
        }
    }
    return longest;
}

/*
 * Reads a unit of the double-array trie. An index out of range gives a unit that matches nothing.
 */
static uint32_t trie_unit(const SentencePiece *tokenizer, uint32_t place)
{
    return place < tokenizer->trie.size / 4
               ? (uint32_t)get_le((const uint8_t *)tokenizer->trie.start + 4 * (size_t)place, 4)
               : UINT32_MAX;
}

static uint32_t trie_offset(uint32_t unit)
{
    return unit >> 10 << ((unit & 512) >> 6);
}

/* Returns how much of `text` the result replaces. */
static size_t normalise_start(const SentencePiece *tokenizer, Text text, Text *result)
{
    const Text table = tokenizer->replacements;
    size_t used = utf8_size(*text.start);
    used = used < text.size ? used : text.size;
    *result = (Text){text.start, used};
    uint32_t place = trie_offset(trie_unit(tokenizer, 0));
    for (size_t i = 0; i < text.size && i < MAX_MATCH; i++) {
        const uint32_t unit = trie_unit(tokenizer, place ^= (uint8_t)text.start[i]);
        if ((unit & 0x800000FF) != (uint8_t)text.start[i])
            break;
        place ^= trie_offset(unit);
        const size_t at = trie_unit(tokenizer, place) & 0x7FFFFFFF;
        if (unit & 256 && at < table.size) {
            const size_t left = table.size - at;
            *result =
                (Text){table.start + at,
                       strnlen(table.start + at, left < MAX_REPLACEMENT ? left : MAX_REPLACEMENT)};
            used = i + 1;
        }
    }
    return used;
}

/* Each run of spaces becomes one SPACE, and the text starts with one. With NULL, only counts. */
static size_t normalise(const SentencePiece *tokenizer, char *out, Text text, bool controls)
{
    size_t size = 0;
    for (bool space_due = true; text.size > 0;) {
        int32_t id;
        Text piece = {text.start, controls ? match_control(tokenizer, text, &id) : 0};
        text = text_from(text, piece.size ? piece.size : normalise_start(tokenizer, text, &piece));
        for (size_t i = 0; i < piece.size; i++) {
            const bool space = piece.start[i] == ' ';
            for (const char *byte = SPACE; space_due && !space && *byte; byte++, size++)
                if (out)
                    out[size] = *byte;
            if (out && !space)
                out[size] = piece.start[i];
            size += !space;
            space_due = space;
        }
    }
    return size;
}

static int rank(const void *tokenizer, Text left, size_t right_size)
{
    return table_find(((const SentencePiece *)tokenizer)->pieces, left.start,
                      left.size + right_size);
}

static int emit(const void *context, TokenList *list, Text symbol, Error *error)
{
    const SentencePiece *tokenizer = context;
    const int id = table_find(tokenizer->pieces, symbol.start, symbol.size);
    for (size_t i = 0; id < 0 && i < symbol.size; i++)
        if (token_list_add(list, tokenizer->bytes[(uint8_t)symbol.start[i]], error) < 0)
            return -1;
    return id < 0 ? 0 : token_list_add(list, id, error);
}

static int encode_normalised(const SentencePiece *tokenizer, TokenList *list, Text text,
                             bool controls, Error *error)
{
    static const MergeRules rules = {rank, emit};
    for (size_t at = 0; controls && at < text.size;) {
        int32_t id;
        const size_t size = match_control(tokenizer, text_from(text, at), &id);
        if (size && (merge_word(&rules, tokenizer, list, (Text){text.start, at}, error) < 0 ||
                     token_list_add(list, id, error) < 0))
            return -1;
        text = size ? text_from(text, at + size) : text;
        at = size ? 0 : at + 1;
    }
    return merge_word(&rules, tokenizer, list, text, error);
}

int sentencepiece_encode(const SentencePiece *tokenizer, TokenList *list, Text text, bool controls,
                         Error *error)
{
    if (check_text(text, error) < 0)
        return -1;
    char *normal = malloc(normalise(tokenizer, NULL, text, controls) + 1);
    if (!normal)
        return FAIL_NO_MEMORY(error);
    const Text whole = {normal, normalise(tokenizer, normal, text, controls)};
    const int result = encode_normalised(tokenizer, list, whole, controls, error);
    free(normal);
    return result;
}
