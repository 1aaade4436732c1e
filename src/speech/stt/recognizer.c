/*
 * Whisper was trained on windows of 30 s. A shorter one is several times cheaper and nearly always
 * gives the same text, and when it does not, the text repeats itself or is improbable. So each
 * utterance is tried in a short window, then in the full one, and then with some randomness.
 */
#include "src/speech/stt/recognizer.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "dsp/random.h"
#include "dsp/vocoder/grid.h"
#include "models/nn/sampler.h"
#include "models/whisper.h"
#include "src/base/turn.h"
#include "src/base/words.h"
#include "src/speech/stt/vocabulary.h"
#include "src/store/opening.h"

/* OpenAI's thresholds. */
#define NO_SPEECH 0.6f
#define IMPROBABLE (-1.0f)
#define REPETITIVE 2.4f

#define SURE_OF_LANGUAGE 0.8f
#define SURE_AFTER_SECONDS 3

enum {
    LEAST_POSITIONS = 500,
    SPARE_POSITIONS = 128,
    MAX_PROMPT_TOKENS = 200,
    REPEATED_TOKENS = 6,
    LEAST_DOUBLED_TOKENS = 4
};

struct Recognizer {
    Name name;
    Engine engine;
    Arena arena;
    Whisper model;
    Vocabulary vocabulary;
    Turn turn; /* for the rest */
    WhisperState state;
    Mel *mel;
    float *features, *weights;
    bool *unseen;
};

const char *recognizer_model(const Settings *settings)
{
    static const char *const preferred[] = {WHISPER_BASE, WHISPER_SMALL, WHISPER_TINY};
    Path folder;
    for (size_t i = 0; i < COUNT_OF(preferred) && !*settings->recognizer.model; i++)
        if (find_installed(&folder, settings, catalogue_find(preferred[i])))
            return preferred[i];
    return *settings->recognizer.model ? settings->recognizer.model : NULL;
}

static void build(void *context, const Loader *loader, const char *folder)
{
    Recognizer *recognizer = context;
    Whisper *model = &recognizer->model;
    if (expect_type(loader, TYPE_WHISPER, "", "Whisper"))
        whisper_load(model, loader);
    if (!loader_failed(loader))
        vocabulary_load(&recognizer->vocabulary, folder, model->head.outputs, loader->error);
    if (loader_failed(loader))
        return;
    Arena *arena = &recognizer->arena;
    whisper_state_init(&recognizer->state, model, arena);
    recognizer->features =
        arena_alloc(arena, (size_t)2 * WHISPER_POSITIONS * model->bands, sizeof(float));
    recognizer->weights = arena_alloc(arena, PADDED(model->head.outputs), sizeof(float));
    recognizer->unseen = arena_alloc(arena, model->head.outputs, sizeof(bool));
    recognizer->mel = mel_create(model->bands);
    if (arena->failed || !recognizer->mel)
        error_describe(loader->error, "out of memory");
}

Recognizer *recognizer_open(const Settings *settings, Error *error)
{
    Recognizer *recognizer = calloc(1, sizeof *recognizer);
    if (!recognizer) {
        error_describe(error, "out of memory");
        return NULL;
    }
    recognizer->turn = TURN_FREE;
    const char *name = recognizer_model(settings);
    recognizer->name =
        name_format("%s", name && catalogue_find(name) ? catalogue_find(name)->name : TYPE_WHISPER);
    const ModelRequest request = {name ? name : WHISPER_BASE, PRECISION_INT8, build, recognizer};
    if (open_networks(&recognizer->engine, settings, request, error) == 0 &&
        recognizer_check(recognizer, &(Listening){.language = settings->recognizer.language},
                         error) == 0)
        return recognizer;
    recognizer_close(recognizer);
    return NULL;
}

void recognizer_close(Recognizer *recognizer)
{
    if (!recognizer)
        return;
    mel_destroy(recognizer->mel);
    vocabulary_release(&recognizer->vocabulary);
    arena_release(&recognizer->arena);
    engine_release(&recognizer->engine);
    free(recognizer);
}

const char *recognizer_name(const Recognizer *recognizer)
{
    return recognizer->name.text;
}

const char *recognizer_language(const Recognizer *recognizer, int index)
{
    const Vocabulary *vocabulary = &recognizer->vocabulary;
    return index < vocabulary->language_count ? vocabulary->languages[index]
           : index == 0                       ? "en"
                                              : NULL;
}

static bool is_detecting(const Listening *listening)
{
    return !listening->language || !*listening->language ||
           strcmp(listening->language, "auto") == 0;
}

int recognizer_check(const Recognizer *recognizer, const Listening *listening, Error *error)
{
    if (!is_detecting(listening) &&
        vocabulary_language(&recognizer->vocabulary, listening->language) < 0)
        return FAIL_FOR(FAULT_INPUT, error,
                        "the recognizer has no language \"%.32s\"; give a code such as en or de",
                        listening->language);
    if (listening->prompt && check_text(text_of(listening->prompt), error) < 0)
        error->fault = FAULT_INPUT;
    return error_is_set(error) ? -1 : 0;
}

static int best_of(const float *values, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

const char *language_heard(const Recognizer *recognizer, const Listening *listening)
{
    const int best = best_of(listening->evidence, MAX_LANGUAGES);
    if (!is_detecting(listening))
        return recognizer_language(
            recognizer, vocabulary_language(&recognizer->vocabulary, listening->language));
    return listening->evidence[best] > 0 ? recognizer_language(recognizer, best) : NULL;
}

static float log_probability(Recognizer *recognizer, const float *logits, int count, int index)
{
    const float top = logits[best_of(logits, count)];
    float *weights = recognizer->weights;
    for (int i = 0; i < count; i++)
        weights[i] = logits[i] - top;
    recognizer->engine.kernels.exp(weights, PADDED(count));
    double total = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    return logits[index] - top - (float)log(total);
}

/* One utterance's way through its attempts. */
typedef struct {
    Recognizer *recognizer;
    Listening *listening;
    Recognition *result;
    float seconds;
    TokenList prompt; /* up to and with the start */
    int positions, language;
    float chances[MAX_LANGUAGES];
    uint64_t random;
} Utterance;

/* A short or doubtful utterance is taken to be in the language of those before it. */
static void choose_language(Utterance *utterance, const float *logits)
{
    const Vocabulary *vocabulary = &utterance->recognizer->vocabulary;
    const int count = vocabulary->language_count;
    float evidence[MAX_LANGUAGES];
    utterance->chances[0] = 1;
    for (int i = 0; i < count; i++)
        utterance->chances[i] =
            expf(log_probability(utterance->recognizer, logits + vocabulary->start + 1, count, i));
    for (int i = 0; i < MAX_LANGUAGES; i++)
        evidence[i] =
            utterance->listening->evidence[i] + utterance->chances[i] * utterance->seconds;
    const int own = best_of(utterance->chances, count);
    const bool sure =
        utterance->chances[own] > SURE_OF_LANGUAGE && utterance->seconds > SURE_AFTER_SECONDS;
    utterance->language = !is_detecting(utterance->listening)
                              ? vocabulary_language(vocabulary, utterance->listening->language)
                          : sure ? own
                                 : best_of(evidence, count);
}

static void listen_to(Utterance *utterance, const float *samples, size_t count, int positions)
{
    Recognizer *recognizer = utterance->recognizer;
    utterance->positions = positions;
    mel_compute(recognizer->mel, recognizer->features, 2 * positions, samples, count);
    whisper_listen(&recognizer->state, recognizer->features, positions,
                   utterance->listening->stopper);
    if (should_stop(utterance->listening->stopper))
        return;
    const float *logits =
        whisper_read(&recognizer->state, 0, utterance->prompt.ids, utterance->prompt.count);
    utterance->result->no_speech_probability = expf(log_probability(
        recognizer, logits, recognizer->model.head.outputs, recognizer->vocabulary.no_speech));
    choose_language(utterance, logits);
}

static void bar(float *logits, const TokenList *ids)
{
    for (int i = 0; i < ids->count; i++)
        logits[ids->ids[i]] = -INFINITY;
}

/* How often the last few tokens came earlier. */
static int count_repeats(const Recognition *result)
{
    const int last = result->token_count - REPEATED_TOKENS;
    int repeats = 0;
    for (int i = 0; i < last; i++)
        repeats += memcmp(result->tokens + i, result->tokens + last,
                          REPEATED_TOKENS * sizeof *result->tokens) == 0;
    return repeats;
}

static bool is_doubled(const Recognition *result)
{
    const int half = result->token_count / 2;
    return half >= LEAST_DOUBLED_TOKENS && result->token_count % 2 == 0 &&
           memcmp(result->tokens, result->tokens + half, half * sizeof *result->tokens) == 0;
}

static float compression_ratio(const char *text)
{
    Bytef packed[2 * MAX_UTTERANCE_TEXT];
    uLongf size = sizeof packed;
    return compress(packed, &size, (const Bytef *)text, strlen(text)) == Z_OK
               ? (float)strlen(text) / (float)size
               : 0;
}

/* Returns whether the text came to an end by itself. */
static bool decode(Utterance *utterance, float temperature)
{
    Recognizer *recognizer = utterance->recognizer;
    const Vocabulary *vocabulary = &recognizer->vocabulary;
    Recognition *result = utterance->result;
    const int32_t task[] = {vocabulary->start + 1 + utterance->language, vocabulary->transcribe,
                            vocabulary->no_timestamps};
    const int skipped = vocabulary->language_count ? 0 : 2, choices = vocabulary->end + 1;
    const bool whole = utterance->positions == WHISPER_POSITIONS,
               hasty = utterance->listening->hasty && !whole;
    const int most_repeats = whole ? 4 : hasty;
    const Sampling sampling = {1, temperature > 0 ? temperature : 1,
                               temperature > 0 ? MAX_TOP_K : 1, 1, 0};
    float *logits = whisper_read(&recognizer->state, utterance->prompt.count, task + skipped,
                                 (int)COUNT_OF(task) - skipped),
          sum = 0;
    bar(logits, &vocabulary->barred_first);
    int32_t token = -1;
    for (result->token_count = 0; result->token_count < MAX_UTTERANCE_TOKENS &&
                                  count_repeats(result) <= most_repeats &&
                                  !should_stop(utterance->listening->stopper);) {
        bar(logits, &vocabulary->barred);
        token = sample_token(logits, recognizer->unseen, choices, &sampling,
                             random_fraction(&utterance->random));
        sum += log_probability(recognizer, logits, choices, token);
        if (token == vocabulary->end)
            break;
        result->tokens[result->token_count++] = token;
        if (hasty && is_doubled(result)) {
            result->token_count /= 2;
            sum /= 2;
            token = vocabulary->end;
            break;
        }
        logits =
            whisper_read(&recognizer->state, (int)recognizer->state.decoder.position, &token, 1);
    }
    vocabulary_spell(vocabulary, result);
    result->temperature = temperature;
    result->mean_log_probability = sum / (float)(result->token_count + 1);
    result->compression_ratio = compression_ratio(result->text);
    return token == vocabulary->end && result->compression_ratio <= REPETITIVE;
}

static bool is_silence(const Recognition *result)
{
    return result->no_speech_probability > NO_SPEECH && result->mean_log_probability < IMPROBABLE;
}

static void attempt_all(Utterance *utterance, const float *samples, size_t count)
{
    static const float warmer[] = {0.2f, 0.5f, 0.8f};
    const Listening *listening = utterance->listening;
    const Recognition *result = utterance->result;
    const int fitted = (int)(count / WHISPER_POSITION_SAMPLES) + SPARE_POSITIONS;
    if (fitted < WHISPER_POSITIONS) {
        listen_to(utterance, samples, count, fitted > LEAST_POSITIONS ? fitted : LEAST_POSITIONS);
        if (should_stop(listening->stopper) || (decode(utterance, listening->temperature) &&
                                                result->mean_log_probability >= IMPROBABLE))
            return;
    }
    listen_to(utterance, samples, count, WHISPER_POSITIONS);
    bool done = should_stop(listening->stopper) || decode(utterance, listening->temperature);
    for (size_t i = 0; i < COUNT_OF(warmer) && !done && !is_silence(result); i++)
        done = decode(utterance, fmaxf(warmer[i], listening->temperature));
}

static int write_prompt(TokenList *prompt, const Vocabulary *vocabulary, const char *text,
                        Error *error)
{
    char *spaced = NULL;
    if (text && *text && asprintf(&spaced, " %s", text) < 0)
        return FAIL_NO_MEMORY(error);
    if (spaced && token_list_add(prompt, vocabulary->previous, error) == 0)
        byte_tokenizer_encode(vocabulary->tokenizer, prompt, text_of(spaced), error);
    free(spaced);
    if (prompt->count > 1 + MAX_PROMPT_TOKENS) {
        memmove(prompt->ids + 1, prompt->ids + prompt->count - MAX_PROMPT_TOKENS,
                MAX_PROMPT_TOKENS * sizeof *prompt->ids);
        prompt->count = 1 + MAX_PROMPT_TOKENS;
    }
    return error_is_set(error) ? -1 : token_list_add(prompt, vocabulary->start, error);
}

int recognize(Recognizer *recognizer, Listening *listening, const float *samples, size_t count,
              Recognition *result, Error *error)
{
    Utterance utterance = {.recognizer = recognizer,
                           .listening = listening,
                           .result = result,
                           .seconds = (float)count / SPEECH_RATE};
    *result = (Recognition){0};
    if (write_prompt(&utterance.prompt, &recognizer->vocabulary, listening->prompt, error) == 0 &&
        turn_take(&recognizer->turn, listening->stopper, error) == 0) {
        attempt_all(&utterance, samples, count);
        turn_leave(&recognizer->turn);
    }
    free(utterance.prompt.ids);
    if (is_silence(result))
        result->text[0] = '\0';
    for (int i = 0; *result->text && i < MAX_LANGUAGES; i++)
        listening->evidence[i] += utterance.chances[i] * utterance.seconds;
    return error_is_set(error) ? -1 : check_stopper(listening->stopper, error);
}
