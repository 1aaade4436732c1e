/* Spells out English numbers, money, dates and abbreviations, which moss-tts reads unreliably. */
#ifndef SPEECH_TEXT_SPELLING_H
#define SPEECH_TEXT_SPELLING_H

#include "models/base/utf8.h"

typedef struct Speller Speller;

/* Returns NULL when memory runs out. */
Speller *speller_create(void);
void speller_destroy(Speller *speller);

/*
 * Leaves addresses as they are, and so a sentence that is mostly in another script. Release the
 * result with free(). It is NULL when memory runs out.
 */
char *spell_out(Speller *speller, Text sentence);

#endif
