/* What English abbreviations, units and symbols stand for. */
#ifndef SPEECH_TEXT_VOCABULARY_H
#define SPEECH_TEXT_VOCABULARY_H

#include <uchar.h>

#include "models/base/utf8.h"

/*
 * `spellings` has spaces between them, and their case counts. A noun whose plural is not made with
 * an s is "one|many". A list ends with a row of NULLs.
 */
typedef struct {
    const char *spellings, *meaning;
} Term;

/* A currency's meaning is its unit, and after a slash any coin that is a hundredth of it. */
extern const Term units[], currencies[], scales[], abbreviations[], titles[], labels[], streets[],
    states[], bearings[], keys[];
/* These two go by the first three letters in lower case. The months are in order. */
extern const Term months[], weekdays[];

/* Returns NULL if there is none. */
const char *meaning_of(const Term *list, Text spelling);

/* How much punctuation a listener wants to hear. */
typedef enum {
    PUNCTUATION_NONE,
    PUNCTUATION_SOME,
    PUNCTUATION_MOST,
    PUNCTUATION_ALL
} PunctuationLevel;

typedef struct {
    const char32_t *characters;
    const char *name;
    const char *reading;    /* in running text, if that is not the name; "" for none */
    PunctuationLevel level; /* from which it is always named */
} Symbol;

/* Returns NULL if the character has no name. */
const Symbol *symbol_for(uint32_t character);

#endif
