/* Byte-level BPE, from a tokenizer.json. */
#ifndef MODELS_TOKENIZERS_BYTE_BPE_H
#define MODELS_TOKENIZERS_BYTE_BPE_H

#include "models/tokenizers/merges.h"

enum { MAX_TOKEN_BYTES = 1024 };

typedef struct ByteTokenizer ByteTokenizer;

/* Keeps what it needs of `description`. Every id must be below `size`. Returns NULL on failure. */
ByteTokenizer *byte_tokenizer_read(struct json_t *description, int size, Error *error);
void byte_tokenizer_destroy(ByteTokenizer *tokenizer);

/* Appends to `list`. Added tokens in the text are plain text, so a user cannot forge <|im_end|>. */
int byte_tokenizer_encode(const ByteTokenizer *tokenizer, TokenList *list, Text text, Error *error);
/* Returns the id of an added token, or -1. */
int32_t byte_tokenizer_control(const ByteTokenizer *tokenizer, const char *spelling);

bool byte_tokenizer_defines(const ByteTokenizer *tokenizer, int32_t id);
/* Returns the size. A token may end inside a character, and a special one is empty. */
size_t byte_tokenizer_decode(const ByteTokenizer *tokenizer, char out[MAX_TOKEN_BYTES], int32_t id);

#endif
