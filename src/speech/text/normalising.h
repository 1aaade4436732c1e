/*
 * Text normalisation for speech. The Cleaner removes what cannot be spoken: Markdown, emoji, box
 * drawing and control codes. The Speller writes out English numbers, money, dates and
 * abbreviations, which moss-tts reads unreliably.
 */
#ifndef SPEECH_TEXT_NORMALISING_H
#define SPEECH_TEXT_NORMALISING_H

#include "models/base/error.h"
#include "models/base/utf8.h"
#include "src/speech/text/sentences.h"

typedef struct Cleaner Cleaner;

/* Returns NULL when memory runs out. */
Cleaner *cleaner_create(void);
void cleaner_destroy(Cleaner *cleaner);

/*
 * Takes up to 2 * MAX_SENTENCE bytes of UTF-8. The result is one line, valid until the next call,
 * and empty if it would have no letter or digit.
 */
Text clean_sentence(Cleaner *cleaner, Text sentence);

typedef struct Speller Speller;

/* Returns NULL when memory runs out. */
Speller *speller_create(void);
void speller_destroy(Speller *speller);

/*
 * URLs and e-mail addresses are left unchanged, and so is a sentence that is mostly in a non-Latin
 * script. Release the result with free(). It is NULL when memory runs out.
 */
char *spell_out(Speller *speller, Text sentence);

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
