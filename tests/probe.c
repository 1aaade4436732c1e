/*
 * Shows the tests what the command line does not: `probe JOB FOLDER` reads a JSON request on
 * standard input, and prints what the networks make of it in fp32.
 */
#include <jansson.h>
#include <stdlib.h>

#include "models/language_model.h"
#include "models/moss/codec.h"
#include "models/moss/tts.h"
#include "models/tokenizers/byte_bpe.h"
#include "models/tokenizers/sentencepiece.h"
#include "src/store/opening.h"

static json_t *request, *reply;
static Arena arena;

static size_t length_of(const char *key)
{
    return json_array_size(json_object_get(request, key));
}

static double number_at(const char *key, size_t index)
{
    return json_number_value(json_array_get(json_object_get(request, key), index));
}

static int32_t *integers(const char *key)
{
    int32_t *values = arena_alloc(&arena, length_of(key), sizeof *values);
    for (size_t i = 0; i < length_of(key); i++)
        values[i] = (int32_t)number_at(key, i);
    return values;
}

static void add_row(const char *key, const void *cells, int count, bool real)
{
    json_t *row = json_array();
    for (const Cell *cell = cells; count-- > 0; cell++)
        json_array_append_new(row, real ? json_real(cell->real) : json_integer(cell->fixed));
    if (!json_object_get(reply, key))
        json_object_set_new(reply, key, json_array());
    json_array_append_new(json_object_get(reply, key), row);
}

static Text text_at(size_t index)
{
    const json_t *text = json_array_get(json_object_get(request, "texts"), index);
    return (Text){json_string_value(text), json_string_length(text)};
}

static void run_encoder(void *context, const Loader *loader, const char *folder)
{
    (void)context;
    (void)folder;
    static MossCodec codec;
    CascadeState state;
    moss_load_encoder(&codec, loader);
    if (loader_failed(loader))
        return;
    cascade_state_init(&state, &codec.encoder, &arena);
    Cell *latent = arena_alloc(&arena, PADDED(codec.latent_size), sizeof *latent);
    for (size_t start = 0; start < length_of("samples"); start += MOSS_FRAME_VALUES) {
        float samples[MOSS_FRAME_VALUES];
        for (int i = 0; i < MOSS_FRAME_VALUES; i++)
            samples[i] = (float)number_at("samples", start + i);
        moss_encode(&state, latent, samples);
        add_row("latents", latent, codec.latent_size, true);
    }
}

static void speak_frames(SpeechState *state, bool greedy)
{
    for (size_t step = 0; step < length_of("draws"); step += FRAME_DRAWS) {
        const double chance = speech_heads_begin(&state->heads, speech_hidden(state));
        add_row("stop", (float[]){state->heads.go_logit, state->heads.stop_logit}, 2, true);
        if ((greedy ? 0.5 : number_at("draws", step)) > chance)
            return;
        float draws[MOSS_CODEBOOKS];
        for (int i = 0; i < MOSS_CODEBOOKS; i++)
            draws[i] = (float)number_at("draws", step + 1 + i);
        Row frame = {.text = ID_SPOKEN_FRAME};
        speech_heads_draw(&state->heads, &frame, draws, MOSS_CODEBOOKS);
        add_row("codes", frame.codes, MOSS_CODEBOOKS, false);
        for (int i = 0; step == 0 && i < MOSS_CODEBOOKS; i++)
            add_row("logits", state->heads.logits + i * MOSS_CODEBOOK_SIZE, MOSS_CODEBOOK_SIZE,
                    true);
        speech_feed_frame(state, &frame);
    }
}

/* The cases share one state, so each also tests what is kept of the prompt before. */
static void run_speech(void *context, const Loader *loader, const char *folder)
{
    (void)context;
    (void)folder;
    static SpeechModel model;
    static SpeechState state;
    speech_model_load(&model, loader);
    if (loader_failed(loader))
        return;
    speech_state_init(&state, &model, &arena);
    json_t *cases = request, *replies = reply;
    for (void *at = json_object_iter(cases); at; at = json_object_iter_next(cases, at)) {
        request = json_object_iter_value(at);
        json_object_set_new(replies, json_object_iter_key(at), reply = json_object());
        uint16_t codes[MAX_REFERENCE_FRAMES * MOSS_CODEBOOKS];
        for (size_t i = 0; i < length_of("reference"); i++)
            codes[i] = (uint16_t)number_at("reference", i);
        const Reference reference = {codes, (int)length_of("reference") / MOSS_CODEBOOKS,
                                     MOSS_CODEBOOKS,
                                     json_is_true(json_object_get(request, "continued"))};
        speech_prompt(&state, &reference, integers("text"), (int)length_of("text"));
        for (int i = 0; i < state.prompt_rows; i++)
            add_row("rows", &state.prompt[i], 1 + MOSS_CODEBOOKS, false);
        add_row("hidden", speech_hidden(&state), model.heads.width, true);
        const bool greedy = json_is_true(json_object_get(request, "greedy"));
        state.heads.sampling.top_k = greedy ? 1 : state.heads.sampling.top_k;
        speak_frames(&state, greedy);
    }
    request = cases;
    reply = replies;
}

static void add_greedy_tokens(LanguageState *state, int count)
{
    const int vocabulary = state->model->head.outputs;
    const Sampling greedy = {.penalty = 1, .temperature = 1, .top_k = 1, .top_p = 1};
    const bool *seen = arena_alloc(&arena, vocabulary, sizeof *seen);
    int32_t *tokens = arena_alloc(&arena, count, sizeof *tokens);
    for (int i = 0; i < count; i++) {
        tokens[i] = sample_token(language_logits(state, 1), seen, vocabulary, &greedy, 0);
        language_read(state, &tokens[i], 1);
    }
    add_row("tokens", tokens, count, false);
}

/* Continues the prompt twice, the second time from a bookmark before its last token. */
static void run_greedy(void *context, const Loader *loader, const char *folder)
{
    (void)context;
    (void)folder;
    static LanguageModel model;
    LanguageState state;
    Bookmark bookmark;
    language_model_load(&model, loader, 0);
    if (loader_failed(loader))
        return;
    language_state_init(&state, &model, &arena);
    bookmark_init(&bookmark, &model, &arena);
    const int32_t *prompt = integers("prompt");
    const int last = (int)length_of("prompt") - 1;
    language_read(&state, prompt, last);
    language_save(&state, &bookmark);
    for (int round = 0; round < 2 && language_restore(&state, &bookmark); round++) {
        language_read(&state, prompt + last, 1);
        add_greedy_tokens(&state, (int)number_at("count", 0));
    }
}

static void run_sentencepiece(const char *folder, Error *error)
{
    Mapping file;
    if (mapping_open(&file, folder, "tokenizer.model", SIZE_MAX, error) < 0)
        return;
    SentencePiece *tokenizer = sentencepiece_read(file.bytes, file.size, error);
    for (size_t i = 0; tokenizer && i < 2 * length_of("texts"); i++) {
        TokenList list = {0};
        sentencepiece_encode(tokenizer, &list, text_at(i / 2), i % 2, error);
        add_row(i % 2 ? "with_controls" : "ids", list.ids, list.count, false);
        free(list.ids);
    }
    sentencepiece_destroy(tokenizer);
    mapping_close(&file);
}

static void run_tokenizer(const char *folder, Error *error)
{
    json_t *description = read_json_file(folder, "tokenizer.json", SIZE_MAX, error);
    ByteTokenizer *tokenizer =
        description ? byte_tokenizer_read(description, MAX_ROWS, error) : NULL;
    for (size_t i = 0; tokenizer && i < length_of("texts"); i++) {
        TokenList list = {0};
        byte_tokenizer_encode(tokenizer, &list, text_at(i), error);
        add_row("ids", list.ids, list.count, false);
        free(list.ids);
    }
    byte_tokenizer_destroy(tokenizer);
    json_decref(description);
}

static void run(const char *job, const char *folder, Error *error)
{
    static Settings settings;
    Engine engine = {0};
    settings_init(&settings);
    const NetworkBuilder build = strcmp(job, "encoder") == 0  ? run_encoder
                                 : strcmp(job, "speech") == 0 ? run_speech
                                                              : run_greedy;
    if (strcmp(job, "sentencepiece") == 0)
        run_sentencepiece(folder, error);
    else if (strcmp(job, "tokenizer") == 0)
        run_tokenizer(folder, error);
    else
        open_networks(&engine, &settings, (ModelRequest){folder, PRECISION_F32, build, NULL},
                      error);
    engine_release(&engine);
}

int main(int count, char **arguments)
{
    Error error = {0};
    request = json_loadf(stdin, JSON_ALLOW_NUL, NULL);
    reply = json_object();
    if (count == 3 && request)
        run(arguments[1], arguments[2], &error);
    fputs(error.message, stderr);
    return json_dumpf(reply, stdout, JSON_COMPACT) < 0 || error_is_set(&error);
}
