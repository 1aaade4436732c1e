/* Puts characters' names in their place, as a screen reader's user asks. */
#ifndef SPEECH_TEXT_NAMING_H
#define SPEECH_TEXT_NAMING_H

#include "src/speech/text/vocabulary.h"

typedef enum { SPELL_NOTHING, SPELL_CHARACTERS, SPELL_KEYS } Spelling;

/* In the order of the enumerations, and ended by NULL. */
extern const char *const spelling_names[], *const punctuation_names[];

/* All zeros changes nothing. */
typedef struct {
    Spelling spelling; /* keys are as Speech Dispatcher writes them: "shift_kp-enter" */
    PunctuationLevel punctuation;
    bool capitals; /* says "capital" before a letter or word that is one or starts with one */
} Naming;

/*
 * The names are English. Accents are named only if the voice `is_english`. Release the result with
 * free(). It is NULL when memory runs out.
 */
char *name_characters(Text text, Naming naming, bool is_english);

#endif
