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

static void read_suppressed(TokenList *list, const json_t *ids, int32_t end, Error *error)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_int_t id = json_integer_value(json_array_get(ids, i));
        if (id >= 0 && id < end)
            token_list_add(list, (int32_t)id, error);
    }
}

static void find_sounds(Vocabulary *vocabulary, Error *error)
{
    for (int i = 0; i < vocabulary->suppressed.count; i++) {
        const int32_t id = vocabulary->suppressed.ids[i];
        char text[MAX_TOKEN_BYTES + 1];
        text[byte_tokenizer_decode(vocabulary->tokenizer, text, id)] = '\0';
        /* E2 99 are the first two bytes of ♪ and ♫. */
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

/* Without a list of alignment heads, uses all those of the later layers, as OpenAI's code does. */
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
    /* Its neighbours are found by id, since their names vary between models or are missing. */
    const int32_t no_timestamps = control(vocabulary, "<|notimestamps|>", error);
    vocabulary->no_speech = no_timestamps - 1;
    vocabulary->first_time = no_timestamps + 1;
    if (no_timestamps <= vocabulary->end || vocabulary->first_time + WHISPER_POSITIONS >= size)
        error_describe(error, "its vocabulary has no room for timestamps after <|notimestamps|>");
    json_t *generation = read_json_file(folder, "generation_config.json", MAX_JSON_BYTES, error);
    read_suppressed(&vocabulary->suppressed, json_object_get(generation, "suppress_tokens"),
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
    free(decoding->vocabulary.suppressed.ids);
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

/* Log-sum-exp: the logarithm of softmax's denominator. */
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

void decoding_classify(Decoding *decoding, int from, int to, WindowScores *scores)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    StageState *decoder = &decoding->state.decoder;
    const SlotRun whole = decoder->source_view;
    decoder->source_view = (SlotRun){from, to - from};
    const float *logits = whisper_decode(&decoding->state, 0, &vocabulary->start, 1);
    decoder->source_view = whole;
    const float all = log_total(decoding, logits, decoding->model.head.outputs);
    *scores = (WindowScores){expf(logits[vocabulary->no_speech] - all), {1}};
    const float *languages = logits + vocabulary->start + 1;
    const float total = log_total(decoding, languages, vocabulary->language_count);
    for (int i = 0; i < vocabulary->language_count; i++)
        scores->languages[i] = expf(languages[i] - total);
}

bool decoding_encode(Decoding *decoding, const float *samples, size_t count, int positions,
                     Stopper stopper)
{
    mel_compute(decoding->mel, decoding->features, 2 * positions, samples, count);
    whisper_encode(&decoding->state, decoding->features, positions, stopper);
    return !should_stop(stopper);
}

/* Reads the prompt, the task and `count` tokens of a hypothesis. Returns the logits after them. */
static float *read_context(Decoding *decoding, const DecodingRequest *request,
                           const int32_t *tokens, int count)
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
    return whisper_decode(&decoding->state, 0, context, (int)(end - context));
}

void decoding_restore(Decoding *decoding, const DecodingRequest *request,
                      const Hypothesis *hypothesis)
{
    read_context(decoding, request, hypothesis->tokens, hypothesis->count);
}

static void suppress(float *logits, int first, int end)
{
    for (int i = first; i < end; i++)
        logits[i] = -INFINITY;
}

static bool closes_phrase(const Vocabulary *vocabulary, const Hypothesis *hypothesis)
{
    const int32_t *last = hypothesis->tokens + hypothesis->count;
    return hypothesis->count >= 2 && last[-1] >= vocabulary->first_time &&
           last[-2] < vocabulary->end;
}

/* Masks the suppressed tokens, and enforces that timestamps enclose text and never decrease. */
static void apply_token_rules(float *logits, const Vocabulary *vocabulary,
                              const Hypothesis *hypothesis)
{
    const int times = vocabulary->first_time, size = times + WHISPER_POSITIONS + 1;
    for (int i = 0; i < vocabulary->suppressed.count; i++)
        logits[vocabulary->suppressed.ids[i]] = -INFINITY;
    suppress(logits, vocabulary->end + 1, times);
    if (hypothesis->count == 0) {
        suppress(logits, 0, times);
        suppress(logits, times + LATEST_FIRST_TIME + 1, size);
        return;
    }
    int latest = hypothesis->count - 1;
    while (latest > 0 && hypothesis->tokens[latest] < times)
        latest--;
    if (closes_phrase(vocabulary, hypothesis)) {
        suppress(logits, 0, vocabulary->end);
        suppress(logits, times, hypothesis->tokens[latest]);
    } else {
        suppress(logits, times,
                 latest == hypothesis->count - 1 ? size : hypothesis->tokens[latest] + 1);
    }
}

/* Forces a timestamp if their total probability exceeds that of the best text token. */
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

/* How many times the last REPEATED_TOKENS text tokens occurred earlier. */
static int count_repeats(const Vocabulary *vocabulary, const Hypothesis *hypothesis)
{
    int32_t text[MAX_DECODED_TOKENS];
    int count = 0, repeats = 0;
    for (int i = 0; i < hypothesis->count; i++)
        if (hypothesis->tokens[i] < vocabulary->end)
            text[count++] = hypothesis->tokens[i];
    for (int i = 0; i < count - REPEATED_TOKENS; i++)
        repeats +=
            memcmp(text + i, text + count - REPEATED_TOKENS, REPEATED_TOKENS * sizeof *text) == 0;
    return repeats;
}

static float compression_ratio(const Vocabulary *vocabulary, const Hypothesis *hypothesis)
{
    char text[MEASURED_BYTES + MAX_TOKEN_BYTES];
    Bytef packed[2 * sizeof text];
    uLongf size = 0, packed_size = sizeof packed;
    for (int i = 0; i < hypothesis->count && size < MEASURED_BYTES; i++)
        if (hypothesis->tokens[i] < vocabulary->end)
            size +=
                byte_tokenizer_decode(vocabulary->tokenizer, text + size, hypothesis->tokens[i]);
    return size > 0 && compress(packed, &packed_size, (const Bytef *)text, size) == Z_OK
               ? (float)size / (float)packed_size
               : 0;
}

/* Stops at the end of the speech, so that the model cannot hallucinate words in the padding. */
static DecodingEnd generate_tokens(Decoding *decoding, const DecodingRequest *request,
                                   Hypothesis *hypothesis, float *sum)
{
    const Vocabulary *vocabulary = &decoding->vocabulary;
    float *logits = read_context(decoding, request, NULL, 0);
    uint64_t random = (uint64_t)(1000 * request->temperature);
    hypothesis->offset = (int)decoding->state.decoder.position;
    while (hypothesis->count < MAX_DECODED_TOKENS && !should_stop(request->stopper)) {
        if (hypothesis->count == 1)
            hypothesis->sound_probability = sound_probability(decoding, logits);
        apply_token_rules(logits, vocabulary, hypothesis);
        float *chosen = &hypothesis->log_probabilities[hypothesis->count];
        const int32_t token =
            choose_token(decoding, logits, request->temperature, random_fraction(&random), chosen);
        *sum += *chosen;
        if (token == vocabulary->end)
            return DECODING_COMPLETE;
        hypothesis->tokens[hypothesis->count++] = token;
        if (closes_phrase(vocabulary, hypothesis) &&
            token - vocabulary->first_time >= request->speech_end)
            return DECODING_COMPLETE;
        logits =
            whisper_decode(&decoding->state, hypothesis->offset + hypothesis->count - 1, &token, 1);
        if (count_repeats(vocabulary, hypothesis) > request->most_repeats)
            return DECODING_LOOPING;
    }
    return DECODING_TOO_LONG;
}

/* Drops an unfinished last phrase. Its audio then counts as skipped, and is decoded again. */
static void keep_whole_phrases(const Vocabulary *vocabulary, Hypothesis *hypothesis)
{
    const int count = hypothesis->count;
    while (hypothesis->count > 0 && !closes_phrase(vocabulary, hypothesis))
        hypothesis->count--;
    if (hypothesis->count > 0)
        hypothesis->ending = DECODING_COMPLETE;
    else
        hypothesis->count = count;
}

void decoding_generate(Decoding *decoding, const DecodingRequest *request, Hypothesis *hypothesis)
{
    float sum = 0;
    *hypothesis =
        (Hypothesis){.translated = request->translate && decoding->vocabulary.language_count > 0,
                     .temperature = request->temperature};
    hypothesis->ending = generate_tokens(decoding, request, hypothesis, &sum);
    hypothesis->mean_log_probability = sum / (float)(hypothesis->count + 1);
    if (hypothesis->ending == DECODING_TOO_LONG)
        keep_whole_phrases(&decoding->vocabulary, hypothesis);
    hypothesis->compression_ratio = compression_ratio(&decoding->vocabulary, hypothesis);
}
