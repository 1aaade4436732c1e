#include "src/speech/stt/vocabulary.h"

#include <jansson.h>
#include <stdlib.h>

#include "models/base/mapping.h"

enum { MAX_JSON_BYTES = 32 << 20 };

static int32_t control(const Vocabulary *vocabulary, const char *spelling, Error *error)
{
    const int32_t id = byte_tokenizer_control(vocabulary->tokenizer, spelling);
    if (id < 0)
        error_describe(error, "its tokenizer lacks %s", spelling);
    return id;
}

static void read_barred(TokenList *list, const json_t *ids, int32_t end, Error *error)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_int_t id = json_integer_value(json_array_get(ids, i));
        if (id >= 0 && id < end)
            token_list_add(list, (int32_t)id, error);
    }
}

static void find_sounds(Vocabulary *vocabulary, Error *error)
{
    for (int i = 0; i < vocabulary->barred.count; i++) {
        const int32_t id = vocabulary->barred.ids[i];
        char text[MAX_TOKEN_BYTES + 1];
        text[byte_tokenizer_decode(vocabulary->tokenizer, text, id)] = '\0';
        /* The last is how the notes ♪ and ♫ begin. */
        if (strpbrk(text, "[(*") || strstr(text, "\xE2\x99"))
            token_list_add(&vocabulary->sounds, id, error);
    }
}

static void read_languages(Vocabulary *vocabulary, json_t *ids)
{
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        const json_int_t id = json_integer_value(json_object_iter_value(at));
        if (id <= vocabulary->start || id >= vocabulary->transcribe ||
            id > vocabulary->start + MAX_LANGUAGES)
            continue;
        const int index = (int)id - vocabulary->start - 1;
        if (sscanf(json_object_iter_key(at), "<|%7[a-z]", vocabulary->languages[index]) == 1 &&
            index >= vocabulary->language_count)
            vocabulary->language_count = index + 1;
    }
}

static void add_head(Vocabulary *vocabulary, int layer, int head)
{
    if (vocabulary->alignment_head_count < MAX_ALIGNMENT_HEADS)
        vocabulary->alignment_heads[vocabulary->alignment_head_count++] =
            (WhisperHead){layer, head};
}

/* Without a list, as in OpenAI's code, they are all heads of the later half of the layers. */
static void read_heads(Vocabulary *vocabulary, const json_t *pairs, const Stage *decoder)
{
    const int layers = decoder->layer_count, heads = decoder->width / decoder->rope.size;
    int layer, head;
    for (size_t i = 0; i < json_array_size(pairs); i++)
        if (json_unpack(json_array_get(pairs, i), "[ii]", &layer, &head) == 0 && layer >= 0 &&
            layer < layers && head >= 0 && head < heads)
            add_head(vocabulary, layer, head);
    if (vocabulary->alignment_head_count == 0)
        for (int i = layers / 2 * heads; i < layers * heads; i++)
            add_head(vocabulary, i / heads, i % heads);
}

void vocabulary_load(Vocabulary *vocabulary, const char *folder, const Whisper *model, Error *error)
{
    const int size = model->head.outputs;
    json_t *description = read_json_file(folder, "tokenizer.json", MAX_JSON_BYTES, error);
    vocabulary->tokenizer = description ? byte_tokenizer_read(description, size, error) : NULL;
    json_decref(description);
    if (!vocabulary->tokenizer)
        return;
    vocabulary->end = control(vocabulary, "<|endoftext|>", error);
    vocabulary->start = control(vocabulary, "<|startoftranscript|>", error);
    vocabulary->previous = control(vocabulary, "<|startofprev|>", error);
    vocabulary->transcribe = control(vocabulary, "<|transcribe|>", error);
    vocabulary->translate = control(vocabulary, "<|translate|>", error);
    /* The tokens on either side of this one are spelt in several ways, or not at all. */
    const int32_t no_timestamps = control(vocabulary, "<|notimestamps|>", error);
    vocabulary->no_speech = no_timestamps - 1;
    vocabulary->first_time = no_timestamps + 1;
    if (no_timestamps <= vocabulary->end || vocabulary->first_time + WHISPER_POSITIONS >= size)
        error_describe(error, "its vocabulary has no room for timestamps after <|notimestamps|>");
    json_t *generation = read_json_file(folder, "generation_config.json", MAX_JSON_BYTES, error);
    read_barred(&vocabulary->barred, json_object_get(generation, "suppress_tokens"),
                vocabulary->end, error);
    find_sounds(vocabulary, error);
    read_heads(vocabulary, json_object_get(generation, "alignment_heads"), &model->decoder);
    read_languages(vocabulary, json_object_get(generation, "lang_to_id"));
    json_decref(generation);
}

void vocabulary_release(Vocabulary *vocabulary)
{
    byte_tokenizer_destroy(vocabulary->tokenizer);
    free(vocabulary->barred.ids);
    free(vocabulary->sounds.ids);
}

static int find_code(const Vocabulary *vocabulary, const char *code)
{
    for (int i = 0; i < vocabulary->language_count; i++)
        if (*code && strcasecmp(code, vocabulary->languages[i]) == 0)
            return i;
    return vocabulary->language_count == 0 && strcasecmp(code, "en") == 0 ? 0 : -1;
}

int vocabulary_language(const Vocabulary *vocabulary, const char *name)
{
    const char *code = language_code(name);
    const int index = code ? find_code(vocabulary, code) : -1;
    /* Before large-v3, Cantonese counted as Chinese. */
    return index < 0 && code && strcmp(code, "yue") == 0 ? find_code(vocabulary, "zh") : index;
}
