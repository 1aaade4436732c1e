/* A dialogue with the chat server of assistant.url. The functions are as those of dialogue.h. */
#ifndef SPEECH_REMOTE_REMOTE_CHAT_H
#define SPEECH_REMOTE_REMOTE_CHAT_H

#include "src/speech/dialogue.h"

typedef struct RemoteChat RemoteChat;

/* Makes no request yet. `prompt` may be empty. The settings outlive the chat. */
RemoteChat *remote_chat_open(const Settings *settings, const char *prompt, uint64_t seed,
                             Error *error);
void remote_chat_close(RemoteChat *chat);

int remote_chat_ask(RemoteChat *chat, Text text, Error *error);
ReplyState remote_chat_next(RemoteChat *chat, Text *piece, Stopper stopper, Error *error);
void remote_chat_interrupt(RemoteChat *chat);

#endif
