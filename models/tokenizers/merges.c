/* Candidate pairs are kept in a heap, so a word of n bytes takes O(n log n) time. */
#include "models/tokenizers/merges.h"

#include <jansson.h>
#include <stdlib.h>

/* Symbols are indexed by their byte offset. A size of 0 means that no symbol starts there. */
typedef struct {
    int size, previous;
} Symbol;

typedef struct {
    int rank, left, size;
} Pair;

typedef struct {
    const MergeRules *rules;
    const void *tokenizer;
    Text word;
    Symbol *symbols;
    Pair *heap;
    int pairs;
} Merger;

int token_list_add(TokenList *list, int32_t id, Error *error)
{
    if (list->count == list->capacity) {
        int32_t *ids = realloc(list->ids, (2 * (size_t)list->capacity + 64) * sizeof *ids);
        if (!ids)
            return FAIL_NO_MEMORY(error);
        list->ids = ids;
        list->capacity = 2 * list->capacity + 64;
    }
    list->ids[list->count++] = id;
    return 0;
}

int check_text(Text text, Error *error)
{
    if (text.size > MAX_TEXT_BYTES)
        return FAIL(error, "the text is longer than the limit of %d bytes", MAX_TEXT_BYTES);
    const size_t valid = utf8_valid_size(text);
    return valid < text.size ? FAIL(error, "the text is not UTF-8, from byte %zu on", valid + 1)
                             : 0;
}

static bool is_sooner(Pair a, Pair b)
{
    return a.rank != b.rank ? a.rank < b.rank : a.left < b.left;
}

static void offer_pair(Merger *merger, int left)
{
    const int right = left < 0 ? 0 : left + merger->symbols[left].size;
    if (left < 0 || (size_t)right == merger->word.size)
        return;
    const int right_size = merger->symbols[right].size;
    const Pair pair = {merger->rules->rank(merger->tokenizer,
                                           (Text){merger->word.start + left, right - left},
                                           right_size),
                       left, right - left + right_size};
    if (pair.rank < 0)
        return;
    int place = merger->pairs++;
    for (; place > 0 && is_sooner(pair, merger->heap[(place - 1) / 2]); place = (place - 1) / 2)
        merger->heap[place] = merger->heap[(place - 1) / 2];
    merger->heap[place] = pair;
}

static Pair take_pair(Merger *merger)
{
    Pair *heap = merger->heap;
    const Pair best = heap[0], last = heap[--merger->pairs];
    int place = 0;
    for (int child; (child = 2 * place + 1) < merger->pairs; place = child) {
        child += child + 1 < merger->pairs && is_sooner(heap[child + 1], heap[child]);
        if (!is_sooner(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return best;
}

/* Skips a stale pair, one of whose symbols was merged with another after the pair was queued. */
static void join_pair(Merger *merger, Pair pair)
{
    Symbol *left = &merger->symbols[pair.left];
    if (left->size == 0 || left->size >= pair.size ||
        left->size + left[left->size].size != pair.size)
        return;
    left[left->size].size = 0;
    left->size = pair.size;
    left[pair.size].previous = pair.left;
    offer_pair(merger, left->previous);
    offer_pair(merger, pair.left);
}

static int merge_and_emit(Merger *merger, TokenList *list, Error *error)
{
    const Text word = merger->word;
    Symbol *symbols = merger->symbols;
    for (int at = 0, previous = -1; (size_t)at < word.size; previous = at, at += symbols[at].size) {
        uint32_t character;
        const int size = utf8_decode(text_from(word, at), &character);
        symbols[at] = (Symbol){size ? size : 1, previous};
        offer_pair(merger, previous);
    }
    while (merger->pairs > 0)
        join_pair(merger, take_pair(merger));
    for (size_t at = 0; at < word.size; at += symbols[at].size)
        if (merger->rules->emit(merger->tokenizer, list, (Text){word.start + at, symbols[at].size},
                                error) < 0)
            return -1;
    return 0;
}

int merge_word(const MergeRules *rules, const void *tokenizer, TokenList *list, Text word,
               Error *error)
{
    /* Each merge pops one pair from the heap and pushes up to two. */
    Merger merger = {rules,
                     tokenizer,
                     word,
                     calloc(word.size + 1, sizeof(Symbol)),
                     calloc(2 * word.size + 1, sizeof(Pair)),
                     0};
    const int result = merger.symbols && merger.heap ? merge_and_emit(&merger, list, error)
                                                     : FAIL_NO_MEMORY(error);
    free(merger.symbols);
    free(merger.heap);
    return result;
}

int table_find(const json_t *table, const char *key, size_t size)
{
    const json_t *value = json_object_getn(table, key, size);
    return value ? (int)json_integer_value(value) : -1;
}
