/* The built-in voice's text front end: from a sentence to plain words, and on to phonemes. */
#ifndef SPEECH_TTS_PRONOUNCING_H
#define SPEECH_TTS_PRONOUNCING_H

#include "models/base/utf8.h"
#include "models/voice/generator.h"

enum { WORD_PAUSE = ',' };

typedef struct {
    /*
     * Words of ASCII letters and inner apostrophes, in their own case, and each WORD_PAUSE, with a
     * space after each. Release it with free(). It is NULL when memory runs out.
     */
    char *words;
    bool is_question, is_unfinished;
    /* The first character that has no reading, or 0. A run of them is said as "unreadable". */
    uint32_t unreadable;
} Wording;

/* Drops accents, and replaces symbols and digits by their names. Spell numbers out first. */
Wording word_sentence(Text sentence);

/* The likeliest language of a sentence that is mostly in another script, or NULL. */
const char *foreign_language(Text sentence);

typedef struct {
    const Lexicon *lexicon;
    StageState letters;
    const Wording *wording;
    Text previous; /* a word, or empty at the start of a phrase */
    const char *next;
    bool all_capitals; /* if so, capitals do not mark an acronym */
} Pronouncer;

/* Keeps `wording`. Check arena->failed afterwards. */
void pronouncer_init(Pronouncer *pronouncer, const VoiceModel *model, const Wording *wording,
                     Arena *arena);

/* Converts the next words. A long sentence takes several calls. Returns false when none is left. */
bool pronouncer_next(Pronouncer *pronouncer, PhonemeString *phonemes);

#endif
