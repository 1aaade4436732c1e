/*
 * A conversation with the server of assistant.url, or else with a local language model, using its
 * chat template and its publisher's sampling parameters. A reply is read as text, or spoken.
 */
#ifndef SPEECH_DIALOGUE_H
#define SPEECH_DIALOGUE_H

#include "models/base/stopper.h"
#include "models/base/utf8.h"
#include "src/settings/settings.h"
#include "src/speech/tts/text_reader.h"

enum { MAX_REPLY_TOKENS = 1024 };

typedef struct Dialogue Dialogue;

/* `usual_prompt` is used if assistant.prompt is empty. Returns NULL on failure. */
Dialogue *dialogue_open(const Settings *settings, const char *usual_prompt, uint64_t seed,
                        Error *error);
void dialogue_close(Dialogue *dialogue);

/*
 * Adds the user's text and begins a reply. An unfinished earlier reply stays in the history, and
 * the oldest turns are dropped when the context is full. Control tokens in the text are plain text.
 */
int dialogue_ask(Dialogue *dialogue, Text text, Error *error);

typedef enum { REPLY_GOES_ON, REPLY_ENDED, REPLY_TOO_LONG, REPLY_FAILED } ReplyState;

/* Samples a token. `piece` gets whole characters, perhaps none, valid until the next call. */
ReplyState dialogue_next(Dialogue *dialogue, Text *piece, Stopper stopper, Error *error);

#define SPOKEN_PROMPT "You are a voice assistant. Answer in one or two short sentences."

/* The start of a text, for display. It is cut between UTF-8 characters. */
typedef struct {
    char text[1024];
} Excerpt;

void excerpt_add(Excerpt *excerpt, Text text);

/* Streams the dialogue's current reply to `reader`, token by token. */
int speak_reply(Dialogue *dialogue, TextReader *reader, Stopper stopper, Excerpt *said,
                Error *error);

#endif
