#include "src/speech/remote/reply.h"

#include <ctype.h>

static const char *const opening_tags[] = {"<think>",     "<thinking>", "<thought>",
                                           "<reasoning>", "[THINK]",    NULL};
static const char *const closing_tags[] = {"</think>",     "</thinking>", "</thought>",
                                           "</reasoning>", "[/THINK]",    NULL};

/* The size of the tag that ends the text, or with `partly` of the start of one. 0 if none does. */
static size_t tag_at_end(Text text, const char *const *tags, bool partly)
{
    for (; *tags; tags++)
        for (size_t size = strlen(*tags), least = partly ? 1 : size; size >= least; size--)
            if (size <= text.size && memcmp(text.start + text.size - size, *tags, size) == 0)
                return size;
    return 0;
}

static void add_to_thought(Reply *reply, char byte)
{
    memmove(reply->thought, reply->thought + 1, MAX_TAG_SIZE - 1);
    reply->thought[MAX_TAG_SIZE - 1] = byte;
    reply->thinking = !tag_at_end((Text){reply->thought, MAX_TAG_SIZE}, closing_tags, false);
}

/* Some chat templates put the opening tag in the prompt, so only the closing one comes. */
static void add_to_text(Reply *reply, char byte)
{
    reply->text[reply->size++] = byte;
    const Text fresh = {reply->text + reply->taken, reply->size - reply->taken};
    const size_t opening = tag_at_end(fresh, opening_tags, false);
    reply->size -= opening;
    reply->thinking = opening > 0;
    if (tag_at_end(fresh, closing_tags, false)) {
        reply->thought_aloud |= reply->taken > 0;
        reply->size = reply->taken = 0;
    }
}

bool reply_add(Reply *reply, Text piece)
{
    for (size_t i = 0; i < piece.size; i++) {
        if (reply->thinking)
            add_to_thought(reply, piece.start[i]);
        else if (reply->size + utf8_size(piece.start[i]) > MAX_REPLY_BYTES)
            return false;
        else if (reply->size > 0 || !isspace((uint8_t)piece.start[i]))
            add_to_text(reply, piece.start[i]);
    }
    return true;
}

Text reply_take(Reply *reply, bool complete)
{
    Text fresh = {reply->text + reply->taken, reply->size - reply->taken};
    const size_t opening = tag_at_end(fresh, opening_tags, true),
                 closing = tag_at_end(fresh, closing_tags, true);
    fresh.size -= complete ? 0 : opening > closing ? opening : closing;
    reply->taken += fresh.size;
    return fresh;
}
