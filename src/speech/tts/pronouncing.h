/* From plain words to the built-in voice's phonemes. */
#ifndef SPEECH_TTS_PRONOUNCING_H
#define SPEECH_TTS_PRONOUNCING_H

#include <stdio.h>

#include "models/voice/generator.h"
#include "src/speech/text/dictionary.h"
#include "src/speech/tts/wording.h"

typedef struct {
    const Lexicon *lexicon;
    const Dictionary *dictionary;
    StageState letters;
    const Wording *wording;
    Text earlier, previous; /* the last two words; empty at the start of a phrase */
    const char *next;
    bool all_capitals; /* if so, capitals do not mark an acronym */
    FILE *said;        /* if the caller sets it, gets the words as they are pronounced */
} Pronouncer;

/* Keeps `wording`, and `dictionary`, which may be NULL. Check arena->failed afterwards. */
void pronouncer_init(Pronouncer *pronouncer, const VoiceModel *model, const Dictionary *dictionary,
                     const Wording *wording, Arena *arena);

/* Converts the next words. A long sentence takes several calls. Returns false when none is left. */
bool pronouncer_next(Pronouncer *pronouncer, PhonemeString *phonemes);

/* For KnownWords. */
bool lexicon_has(const void *lexicon, Text word);

#endif
