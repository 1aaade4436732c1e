#include "src/speech/remote/remote_chat.h"

#include <stdlib.h>

#include "src/speech/remote/call.h"
#include "src/speech/remote/chat_stream.h"

/* The history fits a context of 4096 tokens, which is many servers' default. */
enum { MAX_HISTORY_BYTES = 8 << 10, MAX_REPLY_BYTES = 16 << 10 };

struct RemoteChat {
    const Settings *settings;
    ApiEndpoint endpoint;
    uint64_t seed;
    json_t *messages; /* perhaps the system's, and then questions and answers in turn */
    size_t opening;   /* how many are the system's */
    RemoteCall call;
    ChatStream stream;
    Error problem;
    size_t reply_size;
    char reply[MAX_REPLY_BYTES];
};

static int add_message(RemoteChat *chat, const char *role, Text text)
{
    return json_array_append_new(
        chat->messages, json_pack("{ss ss%}", "role", role, "content", text.start, text.size));
}

static size_t size_of_message(const RemoteChat *chat, size_t index)
{
    return json_string_length(json_object_get(json_array_get(chat->messages, index), "content"));
}

static void forget_oldest(RemoteChat *chat)
{
    size_t total = 0;
    for (size_t i = chat->opening; i < json_array_size(chat->messages); i++)
        total += size_of_message(chat, i);
    while (total > MAX_HISTORY_BYTES && json_array_size(chat->messages) > chat->opening + 1)
        for (int i = 0; i < 2; i++) {
            total -= size_of_message(chat, chat->opening);
            json_array_remove(chat->messages, chat->opening);
        }
}

RemoteChat *remote_chat_open(const Settings *settings, const char *prompt, uint64_t seed,
                             Error *error)
{
    RemoteChat *chat = calloc(1, sizeof *chat);
    if (chat && (chat->messages = json_array()) &&
        endpoint_init(&chat->endpoint, "assistant", settings->assistant.url, "/chat/completions",
                      settings->assistant.key_file, error) == 0) {
        chat->settings = settings;
        chat->seed = seed;
        chat->opening = *prompt != '\0';
        if (!*prompt || add_message(chat, "system", text_of(prompt)) == 0)
            return chat;
        error_describe(error, "assistant.prompt is not UTF-8");
    }
    error_describe(error, "out of memory");
    remote_chat_close(chat);
    return NULL;
}

void remote_chat_close(RemoteChat *chat)
{
    if (!chat)
        return;
    remote_chat_interrupt(chat);
    json_decref(chat->messages);
    free(chat);
}

/* Chat templates insist that the roles alternate, so a question with no answer is forgotten. */
static void end_turn(RemoteChat *chat)
{
    call_end(&chat->call, &chat->problem);
    json_decref(chat->stream.event);
    chat->stream = (ChatStream){0};
    if (chat->reply_size == 0 ||
        add_message(chat, "assistant", (Text){chat->reply, chat->reply_size}) < 0)
        json_array_remove(chat->messages, json_array_size(chat->messages) - 1);
}

void remote_chat_interrupt(RemoteChat *chat)
{
    if (chat->stream.input)
        end_turn(chat);
}

static int fail(RemoteChat *chat, Error *error)
{
    end_turn(chat);
    return FAIL(error, "the server of assistant.url: %s", chat->problem.message);
}

int remote_chat_ask(RemoteChat *chat, Text text, Error *error)
{
    const char *model = chat->settings->assistant.model;
    remote_chat_interrupt(chat);
    if (add_message(chat, "user", text) < 0)
        return FAIL_FOR(FAULT_INPUT, error, "the text is not UTF-8");
    forget_oldest(chat);
    chat->problem = (Error){0};
    chat->reply_size = 0;
    json_t *request =
        json_pack("{ss sO sb so*}", "model", *model ? model : "default", "messages", chat->messages,
                  "stream", true, "seed", chat->seed ? json_integer((json_int_t)chat->seed) : NULL);
    if (call_begin(&chat->call, &chat->endpoint, request, &chat->problem) < 0)
        return fail(chat, error);
    chat->stream.input = chat->call.reply;
    chat->stream.input->patience = chat->settings->assistant.timeout_s;
    chat->stream.input->least_rate = 1;
    return 0;
}

ReplyState remote_chat_next(RemoteChat *chat, Text *piece, Stopper stopper, Error *error)
{
    chat->stream.input->stopper = stopper;
    ReplyState state = chat_stream_next(&chat->stream, piece);
    if (state == REPLY_FAILED) {
        check_stopper(stopper, error);
        (void)fail(chat, error);
        return state;
    }
    if (chat->reply_size + piece->size > MAX_REPLY_BYTES) {
        /* What fits is still given, and the next call says that it was cut. */
        piece->size = utf8_valid_size((Text){piece->start, MAX_REPLY_BYTES - chat->reply_size});
        chat->stream.ending = REPLY_TOO_LONG;
    }
    memcpy(chat->reply + chat->reply_size, piece->start, piece->size);
    chat->reply_size += piece->size;
    if (state == REPLY_ENDED && chat->reply_size == 0)
        log_warning("the server of assistant.url gave an empty reply");
    if (state != REPLY_GOES_ON)
        end_turn(chat);
    return state;
}
