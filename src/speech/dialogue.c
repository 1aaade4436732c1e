#include "src/speech/dialogue.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/random.h"
#include "models/language_model.h"
#include "models/nn/sampler.h"
#include "models/tokenizers/byte_bpe.h"
#include "src/base/log.h"
#include "src/speech/remote/remote_chat.h"
#include "src/store/opening.h"

#define SMOLLM_PROMPT "You are a helpful AI assistant named SmolLM, trained by Hugging Face"

enum { MAX_TOKENIZER_BYTES = 32 << 20, LONGEST_CHARACTER = 4 };

struct Dialogue {
    RemoteChat *remote; /* if set, the rest is unused */
    Engine engine;
    Arena arena;
    LanguageModel model;
    LanguageState state;
    ByteTokenizer *tokenizer;
    bool lfm2;
    Sampling sampling;
    uint64_t random;
    int32_t start_of_text, end_of_text, turn_start, turn_end; /* -1 where there is none */
    TokenList tokens; /* the whole dialogue, which is fed to the model lazily */
    Bookmark opening; /* after the system's turn */
    bool *seen, replying;
    int reply_tokens;
    char bytes[LONGEST_CHARACTER + MAX_TOKEN_BYTES]; /* an incomplete UTF-8 character */
    size_t held;
    char piece[3 * (LONGEST_CHARACTER + MAX_TOKEN_BYTES)];
};

/* The model that the settings name, else LFM2 if it is installed, else SmolLM2. */
static const char *dialogue_model(const Settings *settings)
{
    Path folder;
    if (*settings->assistant.model)
        return settings->assistant.model;
    return find_installed(&folder, settings, catalogue_find(LFM2)) ? LFM2 : SMOLLM2;
}

static void load_tokenizer(Dialogue *dialogue, const char *folder, Error *error)
{
    json_t *description = read_json_file(folder, "tokenizer.json", MAX_TOKENIZER_BYTES, error);
    ByteTokenizer *tokenizer = dialogue->tokenizer =
        description ? byte_tokenizer_read(description, dialogue->model.head.outputs, error) : NULL;
    json_decref(description);
    if (!tokenizer)
        return;
    dialogue->start_of_text =
        dialogue->lfm2 ? byte_tokenizer_control(tokenizer, "<|startoftext|>") : -1;
    dialogue->end_of_text = byte_tokenizer_control(tokenizer, "<|endoftext|>");
    dialogue->turn_start = byte_tokenizer_control(tokenizer, "<|im_start|>");
    dialogue->turn_end = byte_tokenizer_control(tokenizer, "<|im_end|>");
    if (dialogue->turn_start < 0 || dialogue->turn_end < 0)
        error_describe(error,
                       "it is no chat model: its tokenizer lacks <|im_start|> or <|im_end|>");
}

static void build(void *context, const Loader *loader, const char *folder)
{
    static const Sampling lfm2 = {.penalty = 1.05f, .temperature = 0.1f, .top_k = 50, .top_p = 1};
    static const Sampling smollm = {.penalty = 1, .temperature = 0.2f, .top_k = 50, .top_p = 0.9f};
    Dialogue *dialogue = context;
    if (expect_type(loader, TYPE_LFM2, TYPE_LLAMA, "a language model") &&
        !language_model_is_whole(loader->file))
        error_describe(loader->error, "it holds only the last layers");
    dialogue->lfm2 = checkpoint_is(loader->file, TYPE_LFM2);
    dialogue->sampling = dialogue->lfm2 ? lfm2 : smollm;
    language_model_load(&dialogue->model, loader, 0);
    if (!loader_failed(loader))
        load_tokenizer(dialogue, folder, loader->error);
    if (loader_failed(loader))
        return;
    language_state_init(&dialogue->state, &dialogue->model, &dialogue->arena);
    bookmark_init(&dialogue->opening, &dialogue->model, &dialogue->arena);
    dialogue->seen = arena_alloc(&dialogue->arena, dialogue->model.head.outputs, sizeof(bool));
    if (dialogue->arena.failed)
        error_describe(loader->error, "out of memory");
}

/* The role and the text are tokenised as one, as they are when the template is filled in. */
static int add_turn_start(Dialogue *dialogue, const char *role, Text text, Error *error)
{
    char *joined;
    const int size = asprintf(&joined, "%s\n%.*s", role, (int)text.size, text.start);
    if (size < 0)
        return FAIL_NO_MEMORY(error);
    if (token_list_add(&dialogue->tokens, dialogue->turn_start, error) == 0)
        byte_tokenizer_encode(dialogue->tokenizer, &dialogue->tokens, (Text){joined, size}, error);
    free(joined);
    return error_is_set(error) ? -1 : 0;
}

static int add_turn_end(Dialogue *dialogue, Error *error)
{
    return token_list_add(&dialogue->tokens, dialogue->turn_end, error) < 0
               ? -1
               : byte_tokenizer_encode(dialogue->tokenizer, &dialogue->tokens, text_of("\n"),
                                       error);
}

static void catch_up(Dialogue *dialogue)
{
    const int read = (int)dialogue->state.stage.position;
    language_read(&dialogue->state, dialogue->tokens.ids + read, dialogue->tokens.count - read);
}

static int add_opening(Dialogue *dialogue, const char *prompt, Error *error)
{
    prompt = *prompt || dialogue->lfm2 ? prompt : SMOLLM_PROMPT;
    if ((dialogue->start_of_text >= 0 &&
         token_list_add(&dialogue->tokens, dialogue->start_of_text, error) < 0) ||
        (*prompt && (add_turn_start(dialogue, "system", text_of(prompt), error) < 0 ||
                     add_turn_end(dialogue, error) < 0)))
        return -1;
    if (dialogue->tokens.count > dialogue->model.context / 2)
        return FAIL(error, "assistant.prompt fills more than half of the model's context");
    if (dialogue->tokens.count > 0)
        catch_up(dialogue);
    language_save(&dialogue->state, &dialogue->opening);
    return 0;
}

Dialogue *dialogue_open(const Settings *settings, const char *usual_prompt, uint64_t seed,
                        Error *error)
{
    Dialogue *dialogue = allocate(sizeof *dialogue, error);
    if (!dialogue)
        return NULL;
    dialogue->random = seed;
    const ModelRequest request = {dialogue_model(settings), PRECISION_INT8, build, dialogue};
    const char *prompt = *settings->assistant.prompt ? settings->assistant.prompt : usual_prompt;
    if (*settings->assistant.url)
        dialogue->remote = remote_chat_open(settings, prompt, seed, error);
    else if (open_networks(&dialogue->engine, settings, request, error) == 0)
        add_opening(dialogue, prompt, error);
    if (!error_is_set(error))
        return dialogue;
    dialogue_close(dialogue);
    return NULL;
}

void dialogue_close(Dialogue *dialogue)
{
    if (!dialogue)
        return;
    remote_chat_close(dialogue->remote);
    free(dialogue->tokens.ids);
    byte_tokenizer_destroy(dialogue->tokenizer);
    arena_release(&dialogue->arena);
    engine_release(&dialogue->engine);
    free(dialogue);
}

static int reply_room(const Dialogue *dialogue)
{
    const int quarter = dialogue->model.context / 4;
    return quarter < MAX_REPLY_TOKENS ? quarter : MAX_REPLY_TOKENS;
}

/*
 * Drops the oldest exchanges until half of the context is free. It drops that many because the rest
 * must then be fed to the model again.
 */
static void forget_oldest(Dialogue *dialogue, int newest, int room)
{
    TokenList *tokens = &dialogue->tokens;
    const int start = (int)dialogue->opening.position;
    int kept = start;
    for (int turns = 0; kept < newest; kept++)
        if (tokens->ids[kept] == dialogue->turn_start && turns++ % 2 == 0 &&
            tokens->count - kept <= room / 2)
            break;
    memmove(tokens->ids + start, tokens->ids + kept, (tokens->count - kept) * sizeof *tokens->ids);
    tokens->count -= kept - start;
    language_restore(&dialogue->state, &dialogue->opening);
}

int dialogue_ask(Dialogue *dialogue, Text text, Error *error)
{
    TokenList *tokens = &dialogue->tokens;
    if (dialogue->remote)
        return check_text(text, error) < 0 ? -1 : remote_chat_ask(dialogue->remote, text, error);
    if (check_text(text, error) < 0 || (dialogue->replying && add_turn_end(dialogue, error) < 0))
        return -1;
    dialogue->replying = false;
    const int newest = tokens->count, start = (int)dialogue->opening.position;
    const int room = dialogue->model.context - reply_room(dialogue) - start;
    if (add_turn_start(dialogue, "user", text, error) < 0 || add_turn_end(dialogue, error) < 0 ||
        add_turn_start(dialogue, "assistant", text_of(""), error) < 0 ||
        tokens->count - newest > room) {
        error_describe(error, "the text has %d tokens, and the model has room for %d",
                       tokens->count - newest, room);
        tokens->count = newest;
        return -1;
    }
    if (tokens->count - start > room)
        forget_oldest(dialogue, newest, room);
    memset(dialogue->seen, 0, dialogue->model.head.outputs * sizeof *dialogue->seen);
    for (int i = 0; i < tokens->count; i++)
        dialogue->seen[tokens->ids[i]] = true;
    dialogue->replying = true;
    dialogue->reply_tokens = 0;
    dialogue->held = 0;
    return 0;
}

/* Masks undefined ids: the output layer may have more rows than the tokenizer has tokens. */
static int32_t draw_token(Dialogue *dialogue)
{
    const int vocabulary = dialogue->model.head.outputs;
    catch_up(dialogue);
    float *logits = language_logits(&dialogue->state, 1);
    for (int id = 0; id < vocabulary; id++)
        if (!byte_tokenizer_defines(dialogue->tokenizer, id))
            logits[id] = -INFINITY;
    return sample_token(logits, dialogue->seen, vocabulary, &dialogue->sampling,
                        random_fraction(&dialogue->random));
}

static Text take_whole_characters(Dialogue *dialogue)
{
    Text rest = {dialogue->bytes, dialogue->held};
    char *end = dialogue->piece;
    while (rest.size > 0 && (size_t)utf8_size(*rest.start) <= rest.size) {
        uint32_t character;
        const int size = utf8_decode(rest, &character);
        end += utf8_encode(end, size ? character : REPLACEMENT_CHARACTER);
        rest = text_from(rest, size ? size : 1);
    }
    memmove(dialogue->bytes, rest.start, dialogue->held = rest.size);
    return (Text){dialogue->piece, end - dialogue->piece};
}

ReplyState dialogue_next(Dialogue *dialogue, Text *piece, Stopper stopper, Error *error)
{
    if (dialogue->remote)
        return remote_chat_next(dialogue->remote, piece, stopper, error);
    *piece = text_of("");
    if (dialogue->reply_tokens == reply_room(dialogue))
        return REPLY_TOO_LONG;
    const int32_t id = draw_token(dialogue);
    if (id == dialogue->turn_end || id == dialogue->end_of_text || id == dialogue->turn_start)
        return REPLY_ENDED;
    if (token_list_add(&dialogue->tokens, id, &(Error){0}) < 0)
        return REPLY_TOO_LONG;
    dialogue->reply_tokens++;
    dialogue->seen[id] = true;
    dialogue->held +=
        byte_tokenizer_decode(dialogue->tokenizer, dialogue->bytes + dialogue->held, id);
    *piece = take_whole_characters(dialogue);
    return REPLY_GOES_ON;
}

void excerpt_add(Excerpt *excerpt, Text text)
{
    const size_t used = strlen(excerpt->text), room = sizeof excerpt->text - 1 - used;
    const size_t size = utf8_valid_size((Text){text.start, text.size < room ? text.size : room});
    *(char *)mempcpy(excerpt->text + used, text.start, size) = '\0';
}

int speak_reply(Dialogue *dialogue, TextReader *reader, Stopper stopper, Excerpt *said,
                Error *error)
{
    Text piece;
    ReplyState state;
    while ((state = dialogue_next(dialogue, &piece, stopper, error)) == REPLY_GOES_ON) {
        excerpt_add(said, piece);
        if (check_stopper(stopper, error) < 0 || text_reader_add(reader, piece) < 0) {
            /* Cancels the reply, so that a server stops generating it. */
            if (dialogue->remote)
                remote_chat_interrupt(dialogue->remote);
            return -1;
        }
    }
    if (state == REPLY_TOO_LONG)
        log_warning("the reply was cut off at its limit");
    return state == REPLY_FAILED ? -1 : 0;
}
