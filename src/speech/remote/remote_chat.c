#include "src/speech/remote/remote_chat.h"

#include <stdlib.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/speech/text/characters.h"

/* Reads a chat server's reply: OpenAI's server-sent events, or one whole completion. */

/* Bounds reasoning tokens too, which are discarded and so count towards no other limit. */
enum { MAX_STREAM_BYTES = 32 << 20 };

static bool take_prefix(Text *text, const char *prefix)
{
    const bool found = text_starts_with(*text, prefix);
    *text = found ? text_from(*text, strlen(prefix)) : *text;
    return found;
}

/* Consumes a line, or with `to_the_end` all the input. The result is valid until the next peek. */
static Text take_line(Input *input, bool to_the_end)
{
    for (size_t searched = 0;;) {
        const Bytes held = input_peek(input, searched + 1);
        const uint8_t *end =
            to_the_end ? NULL : memchr(held.bytes + searched, '\n', held.size - searched);
        if (!end && held.size >= INPUT_MAX_PEEK)
            input_describe_failure(input, "an event is longer than %d bytes", INPUT_MAX_PEEK);
        if (end || held.size == searched || error_is_set(input->error)) {
            const size_t size = end ? (size_t)(end + 1 - held.bytes) : held.size;
            input_skip(input, (int64_t)size);
            return (Text){(const char *)held.bytes, size};
        }
        searched = held.size;
    }
}

/* Reads the next data field. Other lines are skipped, and do not reset the timeout. */
static int take_data(Input *input, Text *data)
{
    const double deadline = clock_now() + input->patience;
    const bool whole = input->position == 0 && input_starts_with(input, "{");
    while ((*data = take_line(input, whole)).size > 0 && !error_is_set(input->error)) {
        if (input->position > MAX_STREAM_BYTES)
            return INPUT_FAIL(input, "is longer than %d bytes", MAX_STREAM_BYTES);
        if ((whole || take_prefix(data, "data:") || take_prefix(data, "error:")) &&
            (*data = text_trimmed(*data)).size > 0)
            return 0;
        if (input->patience && clock_now() > deadline)
            return INPUT_FAIL(input, "nothing came for %d s", input->patience);
        if (check_stopper(input->stopper, input->error) < 0)
            return -1;
    }
    return INPUT_FAIL(input, "is cut short, or is no chat completion");
}

static void add_text(ChatStream *stream, const json_t *text)
{
    if (stream->ending == REPLY_GOES_ON && json_is_string(text) &&
        !reply_add(&stream->reply, (Text){json_string_value(text), json_string_length(text)}))
        stream->ending = REPLY_TOO_LONG;
}

/* A refusal's words are the answer that the user gets. */
static void add_refusal(ChatStream *stream, const json_t *holder)
{
    const json_t *refusal = json_object_get(holder, "refusal");
    stream->refused |= json_string_length(refusal) > 0;
    add_text(stream, refusal);
}

/* Content is a string or a list of parts, of which those with reasoning or media are left out. */
static void add_content(ChatStream *stream, const json_t *content)
{
    const bool is_list = json_is_array(content);
    for (size_t i = 0; i < (is_list ? json_array_size(content) : 1); i++) {
        const json_t *part = is_list ? json_array_get(content, i) : content;
        const Text type = json_member_text(part, "type");
        if (!type.start || has_word("text output_text", type))
            add_text(stream, json_is_object(part) ? json_object_get(part, "text") : part);
        add_refusal(stream, part);
    }
}

static void read_choice(ChatStream *stream, const json_t *choice)
{
    const json_t *whole = json_object_get(choice, "message"),
                 *message = json_is_object(whole) ? whole : json_object_get(choice, "delta");
    const Text reason = json_member_text(choice, "finish_reason");
    add_content(stream, json_object_get(message, "content"));
    add_refusal(stream, message);
    stream->filtered = is_listed("content_filter safety recitation", reason);
    if (is_listed("error abort aborted cancelled insufficient_system_resource", reason))
        input_describe_failure(stream->input, "is cut short, for the reason %s", reason.start);
    else if (is_listed("length max_tokens model_length", reason))
        stream->ending = REPLY_TOO_LONG;
    else if (stream->ending == REPLY_GOES_ON && (reason.size > 0 || json_is_object(whole)))
        stream->ending = REPLY_ENDED;
}

static void read_event(ChatStream *stream, Text data)
{
    json_t *event = json_loadb(data.start, data.size, JSON_ALLOW_NUL, NULL);
    const json_t *choices = json_object_get(event, "choices");
    if (json_is_array(choices) && !json_is_object(json_object_get(event, "error")))
        read_choice(stream, json_array_get(choices, 0));
    else
        input_describe_failure(stream->input, "%s",
                               server_message(stream->sent, event, "is no chat completion").text);
    json_decref(event);
}

ReplyState chat_stream_next(ChatStream *stream, Text *piece)
{
    Text data;
    *piece = text_of("");
    if (stream->ending != REPLY_GOES_ON)
        return stream->ending;
    if (take_data(stream->input, &data) < 0)
        return REPLY_FAILED;
    if (take_prefix(&data, "[DONE]"))
        stream->ending = REPLY_ENDED;
    else
        read_event(stream, data);
    if (error_is_set(stream->input->error))
        return REPLY_FAILED;
    *piece = reply_take(&stream->reply, stream->ending != REPLY_GOES_ON);
    return REPLY_GOES_ON;
}

/* The conversation: its history, and one request for each turn. */

/* The history fits a context of 4096 tokens, which is many servers' default. */
enum { MAX_HISTORY_BYTES = 8 << 10 };

struct RemoteChat {
    const Settings *settings;
    ApiEndpoint endpoint;
    uint64_t seed;
    json_t *messages; /* an optional system message, then user and assistant in turn */
    size_t opening;   /* the number of system messages */
    RemoteCall call;
    ChatStream stream;
    Error problem;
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
                      settings->assistant.key_file, settings->assistant.timeout_s, error) == 0) {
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

/* Chat templates require alternating roles, so an unanswered question is removed. */
static void end_turn(RemoteChat *chat)
{
    call_end(&chat->call, &chat->problem);
    chat->stream.input = NULL;
    const Text reply = {chat->stream.reply.text, chat->stream.reply.taken};
    if (reply.size == 0 || add_message(chat, "assistant", reply) < 0)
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
    chat->stream = (ChatStream){0};
    json_t *request =
        json_pack("{ss sO sb so*}", "model", *model ? model : "default", "messages", chat->messages,
                  "stream", true, "seed", chat->seed ? json_integer((json_int_t)chat->seed) : NULL);
    if (call_begin(&chat->call, &chat->endpoint, request, &chat->problem) < 0)
        return fail(chat, error);
    chat->stream.input = chat->call.reply;
    chat->stream.sent = chat->call.helper.shared;
    chat->stream.input->least_rate = 1;
    return 0;
}

static void report_ending(const ChatStream *stream)
{
    const char *trouble =
        stream->refused          ? "refused to answer"
        : stream->filtered       ? "cut the reply off with its content filter"
        : stream->reply.thinking ? "ended the reply inside the model's thoughts"
        : stream->reply.thought_aloud
            ? "sent the model's thoughts with no opening tag; turn on its parsing of reasoning"
        : stream->reply.size == 0 ? "gave an empty reply"
                                  : NULL;
    if (trouble)
        log_warning("the server of assistant.url %s", trouble);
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
    if (state != REPLY_GOES_ON) {
        report_ending(&chat->stream);
        end_turn(chat);
    }
    return state;
}
