/* From plain words to the built-in voice's phonemes. */
#ifndef SPEECH_TTS_PRONOUNCING_H
#define SPEECH_TTS_PRONOUNCING_H

#include "models/voice/generator.h"
#include "src/speech/tts/wording.h"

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
