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

typedef struct Speller Speller;

/* Returns NULL when memory runs out. */
Speller *speller_create(void);
void speller_destroy(Speller *speller);

/*
 * URLs and e-mail addresses are left unchanged, and so is a sentence that is mostly in a non-Latin
 * script. Release the result with free(). It is NULL when memory runs out.
 */
char *spell_out(Speller *speller, Text sentence);

#endif
