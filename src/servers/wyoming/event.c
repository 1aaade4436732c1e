#include "src/servers/wyoming/event.h"

#include <stdlib.h>
#include <string.h>

static json_t *parse_object(Input *input, const char *text, size_t size, const char *part)
{
    json_error_t problem;
    json_t *object = json_loadb(text, size, JSON_ALLOW_NUL, &problem);
    if (json_is_object(object))
        return object;
    input_describe_failure(input, "an event's %s is no JSON object: %s", part,
                           object ? "it has another type" : problem.text);
    json_decref(object);
    return NULL;
}

static json_t *read_data(Input *input, char *text, size_t size)
{
    if (input_read(input, text, size) == size)
        return parse_object(input, text, size, "data");
    input_describe_failure(input, "an event's data is no JSON object: it is cut short");
    return NULL;
}

/* Reads a line with its line feed. Returns the size, which is 0 at the end of the input. */
static int64_t read_line(Input *input, char *text)
{
    size_t size = 0;
    for (Bytes held; (size == 0 || text[size - 1] != '\n') && (held = input_peek(input, 1)).size;) {
        const uint8_t *end = memchr(held.bytes, '\n', held.size);
        const size_t step = end ? (size_t)(end + 1 - held.bytes) : held.size;
        if (size + step > MAX_EVENT_JSON)
            return INPUT_FAIL(input, "an event's header is longer than %d bytes", MAX_EVENT_JSON);
        size += input_read(input, text + size, step);
    }
    return error_is_set(input->error) ? -1 : (int64_t)size;
}

static int64_t length_of(Input *input, const json_t *header, const char *key, int most)
{
    const json_t *value = json_object_get(header, key);
    const json_int_t length = !value || json_is_null(value) ? 0
                              : json_is_integer(value)      ? json_integer_value(value)
                                                            : -1;
    return length >= 0 && length <= most
               ? length
               : INPUT_FAIL(input, "an event's %s must be a whole number from 0 to %d", key, most);
}

static int read_parts(Event *event, Input *input, json_t *header, char *text)
{
    const char *type = json_string_value(json_object_get(header, "type"));
    const int64_t data_size = length_of(input, header, "data_length", MAX_EVENT_JSON);
    event->payload_size = length_of(input, header, "payload_length", MAX_EVENT_PAYLOAD);
    if (!type || data_size < 0 || event->payload_size < 0)
        return INPUT_FAIL(input, "an event has no type");
    snprintf(event->type, sizeof event->type, "%s", type);
    event->data = data_size > 0 ? read_data(input, text, data_size) : json_object();
    json_object_update_missing(event->data, json_object_get(header, "data"));
    return event->data ? 1 : FAIL_NO_MEMORY(input->error);
}

int event_read(Event *event, Input *input)
{
    *event = (Event){0};
    char *text = malloc(MAX_EVENT_JSON);
    const int64_t size = text ? read_line(input, text) : FAIL_NO_MEMORY(input->error);
    json_t *header = size > 0 ? parse_object(input, text, size, "header") : NULL;
    const int result = header ? read_parts(event, input, header, text) : size == 0 ? 0 : -1;
    json_decref(header);
    free(text);
    return result;
}

int event_write(Output *output, const char *type, json_t *data, Bytes payload)
{
    char *text = data ? json_dumps(data, JSON_COMPACT) : NULL;
    const int result = output_print(
        output,
        "{\"type\":\"%s\",\"version\":\"1.9.0\",\"data_length\":%zu,\"payload_length\":%zu}\n%s",
        type, text ? strlen(text) : 0, payload.size, text ? text : "");
    json_decref(data);
    free(text);
    return result < 0 ? -1 : output_write(output, payload.bytes, payload.size);
}
