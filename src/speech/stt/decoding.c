#include "src/speech/stt/decoding.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "dsp/random.h"
#include "models/nn/sampler.h"
#include "src/store/opening.h"

/* The vocabulary: text, control, language and timestamp tokens, and the alignment heads. */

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

static void vocabulary_load(Vocabulary *vocabulary, const char *folder, const Whisper *model,
                            Error *error)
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

/* Decoding, with timestamps. */

enum { LATEST_FIRST_TIME = 50, REPEATED_TOKENS = 6, MEASURED_BYTES = 4096 };

void decoding_load(Decoding *decoding, const Loader *loader, const char *folder)
{
    Whisper *model = &decoding->model;
    if (expect_type(loader, TYPE_WHISPER, "", "Whisper"))
        whisper_load(model, loader);
    if (!loader_failed(loader))
        vocabulary_load(&decoding->vocabulary, folder, model, loader->error);
    if (loader_failed(loader))
        return;
    Arena *arena = &decoding->arena;
    whisper_state_init(&decoding->state, model, arena);
    decoding->features =
        arena_alloc(arena, (size_t)2 * WHISPER_POSITIONS * model->bands, sizeof(float));
    decoding->weights = arena_alloc(arena, PADDED(model->head.outputs), sizeof(float));
    decoding->unseen = arena_alloc(arena, model->head.outputs, sizeof(bool));
    decoding->mel = mel_create(model->bands);
    if (arena->failed || !decoding->mel)
        error_describe(loader->error, "out of memory");
}

void decoding_release(Decoding *decoding)
{
    mel_destroy(decoding->mel);
    byte_tokenizer_destroy(decoding->vocabulary.tokenizer);
    free(decoding->vocabulary.barred.ids);
    free(decoding->vocabulary.sounds.ids);
    arena_release(&decoding->arena);
}

int index_of_largest(const float *values, int count)
{
    int best = 0;
    float top = -INFINITY;
    for (int i = 0; i < count; i++)
        if (values[i] > top)
            top = values[best = i];
    return best;
}

/* The logarithm of the sum of the exponentials, which softmax divides by. */
static float log_total(Decoding *decoding, const float *logits, int count)
{
    const float top = logits[index_of_largest(logits, count)];
    if (top == -INFINITY)
        return top;
    float *weights = decoding->weights, total = 0;
    for (int i = 0; i < count; i++)
        weights[i] = logits[i] - top;
    decoding->model.head.engine->kernels.exp(weights, PADDED(count));
    for (int i = 0; i < count; i++)
        total += weights[i];
    return top + logf(total);
}

void decoding_judge(Decoding *decoding, int from, int to, Impression *impression)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    StageState *decoder = &decoding->state.decoder;
    const SlotRun whole = decoder->source_view;
    decoder->source_view = (SlotRun){from, to - from};
    const float *logits = whisper_read(&decoding->state, 0, &vocabulary->start, 1);
    decoder->source_view = whole;
    const float all = log_total(decoding, logits, decoding->model.head.outputs);
    *impression = (Impression){expf(logits[vocabulary->no_speech] - all), {1}};
    const float *languages = logits + vocabulary->start + 1;
    const float total = log_total(decoding, languages, vocabulary->language_count);
    for (int i = 0; i < vocabulary->language_count; i++)
        impression->languages[i] = expf(languages[i] - total);
}

bool decoding_listen(Decoding *decoding, const float *samples, size_t count, int positions,
                     Stopper stopper)
{
    mel_compute(decoding->mel, decoding->features, 2 * positions, samples, count);
    whisper_listen(&decoding->state, decoding->features, positions, stopper);
    return !should_stop(stopper);
}

/* Reads the prompt, the task and `count` tokens of a draft. Returns the logits after them. */
static float *read_context(Decoding *decoding, const DraftRequest *request, const int32_t *tokens,
                           int count)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    const int prompted = request->prompt ? request->prompt->count : 0;
    int32_t context[WHISPER_CONTEXT], *end = context;
    if (prompted)
        *end++ = vocabulary->previous;
    for (int i = prompted > MAX_PROMPT_TOKENS ? prompted - MAX_PROMPT_TOKENS : 0; i < prompted; i++)
        *end++ = request->prompt->ids[i];
    *end++ = vocabulary->start;
    if (vocabulary->language_count) {
        *end++ = vocabulary->start + 1 + request->language;
        *end++ = request->translate ? vocabulary->translate : vocabulary->transcribe;
    }
    for (int i = 0; i < count; i++)
        *end++ = tokens[i];
    return whisper_read(&decoding->state, 0, context, (int)(end - context));
}

void decoding_reread(Decoding *decoding, const DraftRequest *request, const Draft *draft)
{
    read_context(decoding, request, draft->tokens, draft->count);
}

static void bar(float *logits, int first, int end)
{
    for (int i = first; i < end; i++)
        logits[i] = -INFINITY;
}

static bool closes_phrase(const Vocabulary *vocabulary, const Draft *draft)
{
    const int32_t *last = draft->tokens + draft->count;
    return draft->count >= 2 && last[-1] >= vocabulary->first_time && last[-2] < vocabulary->end;
}

/* Timestamps come in pairs around text, and never go back. */
static void bar_by_grammar(float *logits, const Vocabulary *vocabulary, const Draft *draft)
{
    const int times = vocabulary->first_time, size = times + WHISPER_POSITIONS + 1;
    for (int i = 0; i < vocabulary->barred.count; i++)
        logits[vocabulary->barred.ids[i]] = -INFINITY;
    bar(logits, vocabulary->end + 1, times);
    if (draft->count == 0) {
        bar(logits, 0, times);
        bar(logits, times + LATEST_FIRST_TIME + 1, size);
        return;
    }
    int latest = draft->count - 1;
    while (latest > 0 && draft->tokens[latest] < times)
        latest--;
    if (closes_phrase(vocabulary, draft)) {
        bar(logits, 0, vocabulary->end);
        bar(logits, times, draft->tokens[latest]);
    } else {
        bar(logits, times, latest == draft->count - 1 ? size : draft->tokens[latest] + 1);
    }
}

/* Timestamps share their probability among many neighbours, so they count as one against text. */
static int32_t choose_token(Decoding *decoding, float *logits, float temperature, double draw,
                            float *log_probability)
{
    const int times = decoding->vocabulary.first_time, size = times + WHISPER_POSITIONS + 1;
    const bool timed =
        log_total(decoding, logits + times, size - times) > logits[index_of_largest(logits, times)];
    const int first = timed ? times : 0;
    const Sampling sampling = {1, temperature > 0 ? temperature : 1,
                               temperature > 0 ? MAX_TOP_K : 1, 1, 0};
    const int32_t token =
        first + sample_token(logits + first, decoding->unseen, size - first, &sampling, draw);
    *log_probability = logits[token] - log_total(decoding, logits + first, size - first);
    return token;
}

static float sound_probability(Decoding *decoding, const float *logits)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    const float all = log_total(decoding, logits, vocabulary->end + 1);
    float sum = 0;
    for (int i = 0; i < vocabulary->sounds.count; i++)
        sum += expf(logits[vocabulary->sounds.ids[i]] - all);
    return sum;
}

/* How often the last few tokens of text came earlier. */
static int count_repeats(const Vocabulary *vocabulary, const Draft *draft)
{
    int32_t text[MAX_DRAFT_TOKENS];
    int count = 0, repeats = 0;
    for (int i = 0; i < draft->count; i++)
        if (draft->tokens[i] < vocabulary->end)
            text[count++] = draft->tokens[i];
    for (int i = 0; i < count - REPEATED_TOKENS; i++)
        repeats +=
            memcmp(text + i, text + count - REPEATED_TOKENS, REPEATED_TOKENS * sizeof *text) == 0;
    return repeats;
}

static float compression_ratio(const Vocabulary *vocabulary, const Draft *draft)
{
    char text[MEASURED_BYTES + MAX_TOKEN_BYTES];
    Bytef packed[2 * sizeof text];
    uLongf size = 0, packed_size = sizeof packed;
    for (int i = 0; i < draft->count && size < MEASURED_BYTES; i++)
        if (draft->tokens[i] < vocabulary->end)
            size += byte_tokenizer_decode(vocabulary->tokenizer, text + size, draft->tokens[i]);
    return size > 0 && compress(packed, &packed_size, (const Bytef *)text, size) == Z_OK
               ? (float)size / (float)packed_size
               : 0;
}

/* Stopping where the speech does keeps the model from making up words for the padding. */
static DraftEnding write_tokens(Decoding *decoding, const DraftRequest *request, Draft *draft,
                                float *sum)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    float *logits = read_context(decoding, request, NULL, 0);
    uint64_t random = (uint64_t)(1000 * request->temperature);
    draft->offset = (int)decoding->state.decoder.position;
    while (draft->count < MAX_DRAFT_TOKENS && !should_stop(request->stopper)) {
        if (draft->count == 1)
            draft->sound_probability = sound_probability(decoding, logits);
        bar_by_grammar(logits, vocabulary, draft);
        float *chosen = &draft->log_probabilities[draft->count];
        const int32_t token =
            choose_token(decoding, logits, request->temperature, random_fraction(&random), chosen);
        *sum += *chosen;
        if (token == vocabulary->end)
            return DRAFT_COMPLETE;
        draft->tokens[draft->count++] = token;
        if (closes_phrase(vocabulary, draft) &&
            token - vocabulary->first_time >= request->speech_end)
            return DRAFT_COMPLETE;
        logits = whisper_read(&decoding->state, draft->offset + draft->count - 1, &token, 1);
        if (count_repeats(vocabulary, draft) > request->most_repeats)
            return DRAFT_LOOPING;
    }
    return DRAFT_TOO_LONG;
}

/* What is cut off then counts as skipped, and so is decoded from the last timestamp on. */
static void keep_whole_phrases(const Vocabulary *vocabulary, Draft *draft)
{
    const int count = draft->count;
    while (draft->count > 0 && !closes_phrase(vocabulary, draft))
        draft->count--;
    if (draft->count > 0)
        draft->ending = DRAFT_COMPLETE;
    else
        draft->count = count;
}

void decoding_write(Decoding *decoding, const DraftRequest *request, Draft *draft)
{
    float sum = 0;
    *draft = (Draft){.translated = request->translate && decoding->vocabulary.language_count > 0,
                     .temperature = request->temperature};
    draft->ending = write_tokens(decoding, request, draft, &sum);
    draft->mean_log_probability = sum / (float)(draft->count + 1);
    if (draft->ending == DRAFT_TOO_LONG)
        keep_whole_phrases(&decoding->vocabulary, draft);
    draft->compression_ratio = compression_ratio(&decoding->vocabulary, draft);
}
