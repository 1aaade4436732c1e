/* Drops a terminal's escape sequences (ECMA-48) from text that may be cut anywhere. */
#ifndef SPEECH_TEXT_ESCAPES_H
#define SPEECH_TEXT_ESCAPES_H

#include "models/base/utf8.h"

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
