/* SentencePiece's BPE with byte fallback, from a tokenizer.model file. */
#ifndef MODELS_TOKENIZERS_SENTENCEPIECE_H
#define MODELS_TOKENIZERS_SENTENCEPIECE_H

#include "models/tokenizers/merges.h"

typedef struct SentencePiece SentencePiece;

/* Copies what it needs. Returns NULL on failure. */
SentencePiece *sentencepiece_read(const uint8_t *bytes, size_t size, Error *error);
void sentencepiece_destroy(SentencePiece *tokenizer);

/* Every id is below this. */
int sentencepiece_size(const SentencePiece *tokenizer);

/* Appends to `list`. Tokens such as <|im_end|> are recognised only with `controls`. */
int sentencepiece_encode(const SentencePiece *tokenizer, TokenList *list, Text text, bool controls,
                         Error *error);

#endif
