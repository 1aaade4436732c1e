/* Removes what cannot be spoken: Markdown, emoji, box drawing and control codes. */
#ifndef SPEECH_TEXT_CLEANING_H
#define SPEECH_TEXT_CLEANING_H

#include "src/speech/text/sentences.h"

typedef struct Cleaner Cleaner;

/* A lexicon, which tells a broken word from a compound. All zeros if there is none. */
typedef struct {
    bool (*has)(const void *context, Text word);
    const void *context;
} KnownWords;

/* Returns NULL when memory runs out. */
Cleaner *cleaner_create(KnownWords known);
void cleaner_destroy(Cleaner *cleaner);

/*
 * Takes up to 2 * MAX_SENTENCE bytes of UTF-8. The result is one line, valid until the next call,
 * and empty if it would have nothing to say.
 */
Text clean_sentence(Cleaner *cleaner, Text sentence);

/* Drops a terminal's escape sequences (ECMA-48) from text that may be cut anywhere. */

typedef enum {
    ESCAPE_NONE,
    ESCAPE_BEGUN,
    ESCAPE_INTERMEDIATE, /* as in ESC ( B */
    ESCAPE_CSI,
    ESCAPE_STRING /* a title, a hyperlink's target or a picture */
} EscapeState;

/*
 * Consumes the start of `text`, which is not empty, and returns what that shows: a run of plain
 * text, a space where the cursor moved, or nothing.
 */
Text escapes_skip(EscapeState *state, Text *text);

#endif
