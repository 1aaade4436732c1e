/*
 * The built-in voice's text front end: from a sentence to plain words, and from words to phonemes.
 */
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

/* Drops accents, and names symbols and digits. Numbers are best spelled out beforehand. */
Wording word_sentence(Text sentence);

/* The likeliest language of a sentence that is mostly in another script, or NULL. */
const char *foreign_language(Text sentence);

typedef struct {
    const Lexicon *lexicon;
    StageState letters;
    const Wording *wording;
    Text previous; /* a word, or empty at the start of a phrase */
    const char *next;
    bool all_capitals; /* so capitals are no sign of an acronym */
} Pronouncer;

/* Keeps `wording`. Check arena->failed afterwards. */
void pronouncer_init(Pronouncer *pronouncer, const VoiceModel *model, const Wording *wording,
                     Arena *arena);

/* Takes the next words. A long sentence gives several scripts. Returns false when none is left. */
bool pronouncer_next(Pronouncer *pronouncer, PhonemeString *phonemes);

#endif
