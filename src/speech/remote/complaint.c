#include "src/speech/remote/complaint.h"

#include "models/base/utf8.h"

/* OpenAI's form, and those of Ollama, llama.cpp and FastAPI. */
static const char *message_in(const json_t *body)
{
    static const char *const keys[] = {"error", "detail", "message"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (json_object_get(body, keys[i]))
            body = json_object_get(body, keys[i]);
    return json_string_value(body);
}

Complaint complaint_in(const json_t *body, const char *raw)
{
    Complaint complaint = {""};
    Text text = text_trimmed(text_of(message_in(body) ? message_in(body) : raw));
    text.size = text.size < sizeof complaint.text ? text.size : sizeof complaint.text - 1;
    text.size = utf8_valid_size(text);
    for (size_t i = 0; i < text.size; i++)
        complaint.text[i] = (char)((uint8_t)text.start[i] < ' ' ? ' ' : text.start[i]);
    return complaint;
}
