/* A language model's reply as speech. */
#ifndef SPEECH_REPLY_H
#define SPEECH_REPLY_H

#include "src/cli/say.h"
#include "src/speech/dialogue.h"

#define SPOKEN_PROMPT "You are a voice assistant. Answer in one or two short sentences."

/* The start of a text, for showing. It is whole UTF-8 characters. */
typedef struct {
    char text[1024];
} Excerpt;

void excerpt_add(Excerpt *excerpt, Text text);

/* Gives the speaker the reply that the dialogue has begun, word by word. */
int speak_reply(Dialogue *dialogue, TextReader *reader, Stopper stopper, Excerpt *said,
                Error *error);

/* speechd --ask --file: one turn, from a recorded question. */
int answer_file(const Job *job, Error *error);

#endif
