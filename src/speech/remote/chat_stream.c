#include "src/speech/remote/chat_stream.h"

#include "src/base/clock.h"
#include "src/speech/remote/complaint.h"

/* Reasoning is dropped, and so counts towards no other limit. */
enum { MAX_STREAM_BYTES = 32 << 20 };

static bool take_prefix(Text *text, const char *prefix)
{
    const bool found = text->size >= strlen(prefix) && !memcmp(text->start, prefix, strlen(prefix));
    *text = found ? text_from(*text, strlen(prefix)) : *text;
    return found;
}

/* Consumes a line, or else all that is left. It is valid until the next peek. */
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

/* Passes over comments and other fields, which do not show that the server is still at work. */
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

static ReplyState read_choice(ChatStream *stream, const json_t *choice, Text *piece)
{
    const json_t *message = json_object_get(choice, "message");
    const json_t *content = json_object_get(
        json_is_object(message) ? message : json_object_get(choice, "delta"), "content");
    const char *reason = json_string_value(json_object_get(choice, "finish_reason"));
    if (json_is_string(content))
        *piece = (Text){json_string_value(content), json_string_length(content)};
    if (reason && strcmp(reason, "length") == 0)
        stream->ending = REPLY_TOO_LONG;
    else if ((reason && *reason) || json_is_object(message))
        stream->ending = REPLY_ENDED;
    return REPLY_GOES_ON;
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
        return stream->ending = REPLY_ENDED;
    json_decref(stream->event);
    stream->event = json_loadb(data.start, data.size, JSON_ALLOW_NUL, NULL);
    const json_t *choices = json_object_get(stream->event, "choices");
    if (json_is_array(choices) && !json_is_object(json_object_get(stream->event, "error")))
        return read_choice(stream, json_array_get(choices, 0), piece);
    input_describe_failure(stream->input, "%s",
                           complaint_in(stream->event, "is no chat completion").text);
    return REPLY_FAILED;
}
