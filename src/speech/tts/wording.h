/* From a sentence to the plain words that the built-in voice pronounces. */
#ifndef SPEECH_TTS_WORDING_H
#define SPEECH_TTS_WORDING_H

#include "models/base/utf8.h"

enum { WORD_PAUSE = ',' };

typedef struct {
    /*
     * Words of ASCII letters and inner apostrophes, in their own case, and each WORD_PAUSE, with a
     * space after each. "A." is the letter, and a word may start with a character that stands for a
     * dictionary's entry. Release it with free(). It is NULL when memory runs out.
     */
    char *words;
    bool is_question, is_unfinished;
    /* The first character that has no reading, or 0. A run of them is said as "unreadable". */
    uint32_t unreadable;
} Wording;

/* Drops accents, and turns punctuation into pauses. It takes the result of spell_out(). */
Wording word_sentence(Text sentence);

/* The likeliest language of a sentence that is mostly in another script, or NULL. */
const char *foreign_language(Text sentence);

#endif
