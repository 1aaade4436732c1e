/*
 * A conversation with the server of assistant.url, or else with a language model, in its chat
 * template and with its publisher's sampling.
 */
#ifndef SPEECH_DIALOGUE_H
#define SPEECH_DIALOGUE_H

#include "models/base/stopper.h"
#include "models/base/utf8.h"
#include "src/settings/settings.h"

enum { MAX_REPLY_TOKENS = 1024 };

typedef struct Dialogue Dialogue;

/* The model that the settings name, else LFM2 if it is installed, else SmolLM2. */
const char *dialogue_model(const Settings *settings);

/* `usual_prompt` stands in for an empty assistant.prompt. Returns NULL on failure. */
Dialogue *dialogue_open(const Settings *settings, const char *usual_prompt, uint64_t seed,
                        Error *error);
void dialogue_close(Dialogue *dialogue);

/*
 * Begins a reply. An unfinished one stays in the dialogue as far as it got, and the oldest turns go
 * when the context is full. The text cannot spell a control token.
 */
int dialogue_ask(Dialogue *dialogue, Text text, Error *error);

typedef enum { REPLY_GOES_ON, REPLY_ENDED, REPLY_TOO_LONG, REPLY_FAILED } ReplyState;

/* Draws a token. `piece` gets whole characters, perhaps none, and is valid until the next call. */
ReplyState dialogue_next(Dialogue *dialogue, Text *piece, Stopper stopper, Error *error);
/* Gives up the reply, so that a server stops working on it. */
void dialogue_interrupt(Dialogue *dialogue);

#endif
