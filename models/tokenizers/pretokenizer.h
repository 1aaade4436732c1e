/* Cuts text into the words that a byte-level tokenizer merges within. */
#ifndef MODELS_TOKENIZERS_PRETOKENIZER_H
#define MODELS_TOKENIZERS_PRETOKENIZER_H

#include "models/base/error.h"
#include "models/base/utf8.h"

enum { MAX_PATTERNS = 8 };

/* Starts as all zeros. Each pattern splits the previous one's words at both ends of every match. */
typedef struct {
    struct pcre2_real_code_8 *patterns[MAX_PATTERNS];
    int count;
} Splitter;

struct json_t;

/* Reads the "pre_tokenizer" of a tokenizer.json. Release the splitter even on failure. */
int splitter_read(Splitter *splitter, const struct json_t *description, Error *error);
void splitter_release(Splitter *splitter);

/* A negative result aborts splitter_run(), and is passed on. */
typedef int (*WordHandler)(void *context, Text word);

/* `text` is valid UTF-8. */
int splitter_run(const Splitter *splitter, Text text, WordHandler handler, void *context,
                 Error *error);

#endif
