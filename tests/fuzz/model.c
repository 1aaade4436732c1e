/* Fuzzes the readers of weights and tokenizers. The first byte picks one. */
#include <jansson.h>
#include <stdlib.h>

#include "dsp/bytes.h"
#include "models/import/coreml/bundle.h"
#include "models/import/torch_archive.h"
#include "models/tokenizers/byte_bpe.h"
#include "models/tokenizers/sentencepiece.h"
#include "models/weights/safetensors.h"

#define SAMPLE "Hello,  wörld ﬁ① 你好 12\n<|im_end|> 𠀀"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { VOCABULARY = 1000 };

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Two records of 32 bytes: halves, and four-bit indices. */
static Mapping blobs(void)
{
    static uint8_t bytes[288] = {2, 0, 0, 0, 2};
    for (int at = 64; at <= 192; at += 128)
        put_le(put_le(put_le(put_le(bytes + at, 0xDEADBEEF, 4), at == 64 ? 1 : 11, 4), 32, 8),
               at + 64, 8);
    return (Mapping){bytes, sizeof bytes};
}

/* Every tensor that is found must be readable from end to end. */
static void read_weights(char kind, Mapping file, Error *error)
{
    Checkpoint checkpoint = {0};
    const int result = kind == 's'   ? safetensors_read(&checkpoint, file.bytes, file.size, error)
                       : kind == 'z' ? torch_archive_read(&checkpoint, file, error)
                                     : bundle_read(&checkpoint, file, blobs(), error);
    require((result < 0) == error_is_set(error));
    for (void *at = json_object_iter(checkpoint.index); at;
         at = json_object_iter_next(checkpoint.index, at)) {
        Tensor tensor;
        float value;
        if (checkpoint_find(&checkpoint, json_object_iter_key(at), &tensor, &(Error){0}) < 0)
            continue;
        tensor_read(&tensor, 0, 1, &value);
        tensor_read(&tensor, tensor.rows * tensor.columns - 1, 1, &value);
    }
    checkpoint_close(&checkpoint);
}

static void read_sentencepiece(Mapping file, TokenList *list, Error *error)
{
    SentencePiece *tokenizer = sentencepiece_read(file.bytes, file.size, error);
    require(tokenizer || error_is_set(error));
    if (tokenizer)
        sentencepiece_encode(tokenizer, list, text_of(SAMPLE), file.size % 2, error);
    for (int i = 0; i < list->count; i++)
        require(list->ids[i] >= 0 && list->ids[i] < sentencepiece_size(tokenizer));
    sentencepiece_destroy(tokenizer);
}

static void read_tokenizer(Mapping file, TokenList *list, Error *error)
{
    json_t *description = json_loadb((const char *)file.bytes, file.size, 0, NULL);
    ByteTokenizer *tokenizer =
        description ? byte_tokenizer_read(description, VOCABULARY, error) : NULL;
    json_decref(description);
    if (tokenizer)
        byte_tokenizer_encode(tokenizer, list, text_of(SAMPLE), error);
    for (int i = 0; i < list->count; i++) {
        require(list->ids[i] >= 0 && list->ids[i] < VOCABULARY);
        byte_tokenizer_decode(tokenizer, (char[MAX_TOKEN_BYTES]){0}, list->ids[i]);
    }
    byte_tokenizer_destroy(tokenizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const Mapping file = {data + 1, size - 1};
    Error error = {0};
    Arena arena = {0};
    TokenList list = {0};
    if (*data == 'p')
        require(pickle_read(file, &arena, &error) || error_is_set(&error));
    else if (*data == 't')
        read_sentencepiece(file, &list, &error);
    else if (*data == 'j')
        read_tokenizer(file, &list, &error);
    else
        read_weights((char)*data, file, &error);
    arena_release(&arena);
    free(list.ids);
    return 0;
}
