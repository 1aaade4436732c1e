/* A language model's reply as speech. */
#ifndef SPEECH_REPLY_H
#define SPEECH_REPLY_H

#include "src/speech/dialogue.h"
#include "src/speech/tts/text_reader.h"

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
