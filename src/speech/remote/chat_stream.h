/* Reads a chat server's reply: OpenAI's server-sent events, or one whole completion. */
#ifndef SPEECH_REMOTE_CHAT_STREAM_H
#define SPEECH_REMOTE_CHAT_STREAM_H

#include <jansson.h>

#include "src/base/input.h"
#include "src/speech/dialogue.h"

/* Set the first; the rest start as zeros. Release `event` at the end. */
typedef struct {
    Input *input;
    json_t *event;     /* the last, which holds the piece */
    ReplyState ending; /* once an event has announced it */
} ChatStream;

/* Reads one event. `piece` gets its text, perhaps none. Failures go to the input's error. */
ReplyState chat_stream_next(ChatStream *stream, Text *piece);

#endif
