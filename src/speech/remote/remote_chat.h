/* A dialogue with the chat server of assistant.url. The remote_chat functions mirror dialogue.h. */
#ifndef SPEECH_REMOTE_REMOTE_CHAT_H
#define SPEECH_REMOTE_REMOTE_CHAT_H

#include <jansson.h>

#include "src/base/input.h"
#include "src/speech/dialogue.h"
#include "src/speech/remote/call.h"
#include "src/speech/remote/reply.h"

/*
 * Reads a chat server's reply: server-sent events, or one whole completion. Set the first two
 * fields, and zero the rest.
 */
typedef struct {
    Input *input;
    const SharedPost *sent; /* may be NULL */
    ReplyState ending;      /* set by the event that ends the reply */
    bool refused, filtered;
    Reply reply;
} ChatStream;

/* Reads one event. `piece` gets its text, perhaps none. Failures go to the input's error. */
ReplyState chat_stream_next(ChatStream *stream, Text *piece);

typedef struct RemoteChat RemoteChat;

/* Makes no request yet. `prompt` may be empty. The settings outlive the chat. */
RemoteChat *remote_chat_open(const Settings *settings, const char *prompt, uint64_t seed,
                             Error *error);
void remote_chat_close(RemoteChat *chat);

int remote_chat_ask(RemoteChat *chat, Text text, Error *error);
ReplyState remote_chat_next(RemoteChat *chat, Text *piece, Stopper stopper, Error *error);
void remote_chat_interrupt(RemoteChat *chat);

#endif
