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
        if (id >= 0 && id <= end)
            token_list_add(list, (int32_t)id, error);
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

void vocabulary_load(Vocabulary *vocabulary, const char *folder, int size, Error *error)
{
    json_t *description = read_json_file(folder, "tokenizer.json", MAX_JSON_BYTES, error);
    vocabulary->tokenizer = description ? byte_tokenizer_read(description, size, error) : NULL;
    json_decref(description);
    if (!vocabulary->tokenizer)
        return;
    vocabulary->end = control(vocabulary, "<|endoftext|>", error);
    vocabulary->start = control(vocabulary, "<|startoftranscript|>", error);
    vocabulary->previous = control(vocabulary, "<|startofprev|>", error);
    vocabulary->transcribe = control(vocabulary, "<|transcribe|>", error);
    vocabulary->no_timestamps = control(vocabulary, "<|notimestamps|>", error);
    /* Its spelling varies. */
    vocabulary->no_speech = vocabulary->no_timestamps > 0 ? vocabulary->no_timestamps - 1 : 0;
    json_t *generation = read_json_file(folder, "generation_config.json", MAX_JSON_BYTES, error);
    read_barred(&vocabulary->barred, json_object_get(generation, "suppress_tokens"),
                vocabulary->end, error);
    read_barred(&vocabulary->barred_first, json_object_get(generation, "begin_suppress_tokens"),
                vocabulary->end, error);
    read_languages(vocabulary, json_object_get(generation, "lang_to_id"));
    json_decref(generation);
}

void vocabulary_release(Vocabulary *vocabulary)
{
    byte_tokenizer_destroy(vocabulary->tokenizer);
    free(vocabulary->barred.ids);
    free(vocabulary->barred_first.ids);
}

int vocabulary_language(const Vocabulary *vocabulary, const char *code)
{
    const size_t size = strcspn(code, "-_");
    for (int i = 0; i < (vocabulary->language_count ? vocabulary->language_count : 1); i++) {
        const char *known = vocabulary->language_count ? vocabulary->languages[i] : "en";
        if (size > 0 && strlen(known) == size && strncasecmp(code, known, size) == 0)
            return i;
    }
    return -1;
}

/* Broken characters are left out. */
void vocabulary_spell(const Vocabulary *vocabulary, Recognition *result)
{
    char bytes[MAX_UTTERANCE_TEXT + MAX_TOKEN_BYTES], *out = result->text;
    size_t size = 0;
    for (int i = 0; i < result->token_count && size < MAX_UTTERANCE_TEXT; i++)
        size += byte_tokenizer_decode(vocabulary->tokenizer, bytes + size, result->tokens[i]);
    Text rest =
        text_trimmed((Text){bytes, size < MAX_UTTERANCE_TEXT ? size : MAX_UTTERANCE_TEXT - 1});
    for (int used; rest.size > 0; rest = text_from(rest, used ? used : 1)) {
        uint32_t character;
        if ((used = utf8_decode(rest, &character)) > 0)
            out += utf8_encode(out, character < ' ' ? ' ' : character);
    }
    *out = '\0';
}
