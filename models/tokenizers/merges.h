/* Byte-pair merging, which both tokenizers are built on, and the list that they fill. */
#ifndef MODELS_TOKENIZERS_MERGES_H
#define MODELS_TOKENIZERS_MERGES_H

#include "models/base/error.h"
#include "models/base/utf8.h"

enum { MAX_TEXT_BYTES = 1 << 20 };

/* Starts as all zeros, and is released with free(ids). */
typedef struct {
    int32_t *ids;
    int count, capacity;
} TokenList;

int token_list_add(TokenList *list, int32_t id, Error *error);

/* Refuses text that is too long, or is not valid UTF-8. */
int check_text(Text text, Error *error);

typedef struct {
    /* The rank of merging `left` with the next `right_size` bytes: lowest first, negative never. */
    int (*rank)(const void *tokenizer, Text left, size_t right_size);
    int (*emit)(const void *tokenizer, TokenList *list, Text symbol, Error *error);
} MergeRules;

/* Starts from single characters, joins the best pair until none is left, and emits what remains. */
int merge_word(const MergeRules *rules, const void *tokenizer, TokenList *list, Text word,
               Error *error);

struct json_t;

/* Looks `key` up in a JSON object of ids or ranks. Returns -1 if it is absent. */
int table_find(const struct json_t *table, const char *key, size_t size);

#endif
