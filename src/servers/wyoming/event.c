#include "src/servers/wyoming/event.h"

#include <stdlib.h>
#include <string.h>

/* Consumes `size` bytes. Returns NULL on failure. */
static json_t *read_object(Input *input, size_t size, const char *part)
{
    const Bytes held = input_peek(input, size);
    json_error_t problem;
    json_t *object = held.size < size
                         ? NULL
                         : json_loadb((const char *)held.bytes, size, JSON_ALLOW_NUL, &problem);
    input_skip(input, (int64_t)size);
    if (json_is_object(object))
        return object;
    input_describe_failure(input, "an event's %s is no JSON object: %s", part,
                           held.size < size ? "it is cut short"
                           : object         ? "it has another type"
                                            : problem.text);
    json_decref(object);
    return NULL;
}

/* With its line feed. Returns 0 at the end of the input. */
static int64_t line_size(Input *input)
{
    for (size_t searched = 0;;) {
        const Bytes held = input_peek(input, searched + 1);
        const uint8_t *end = memchr(held.bytes + searched, '\n', held.size - searched);
        if ((end ? (size_t)(end - held.bytes) : held.size) > MAX_EVENT_JSON)
            return INPUT_FAIL(input, "an event's header is longer than %d bytes", MAX_EVENT_JSON);
        if (end || held.size == searched)
            return end ? end + 1 - held.bytes : (int64_t)searched;
        searched = held.size;
    }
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

static int read_parts(Event *event, Input *input, json_t *header)
{
    const char *type = json_string_value(json_object_get(header, "type"));
    const int64_t data_size = length_of(input, header, "data_length", MAX_EVENT_JSON);
    event->payload_size = length_of(input, header, "payload_length", MAX_EVENT_PAYLOAD);
    if (!type || data_size < 0 || event->payload_size < 0)
        return INPUT_FAIL(input, "an event has no type");
    snprintf(event->type, sizeof event->type, "%s", type);
    event->data = data_size > 0 ? read_object(input, data_size, "data") : json_object();
    json_object_update_missing(event->data, json_object_get(header, "data"));
    return event->data ? 1 : FAIL_NO_MEMORY(input->error);
}

int event_read(Event *event, Input *input)
{
    *event = (Event){0};
    const int64_t size = line_size(input);
    if (size <= 0)
        return error_is_set(input->error) ? -1 : 0;
    json_t *header = read_object(input, size, "header");
    const int result = header ? read_parts(event, input, header) : -1;
    json_decref(header);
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
