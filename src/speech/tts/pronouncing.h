/* Turns words into the built-in voice's tokens. */
#ifndef SPEECH_TTS_PRONOUNCING_H
#define SPEECH_TTS_PRONOUNCING_H

#include "models/voice/utterance.h"
#include "src/speech/tts/wording.h"

typedef struct {
    const Lexicon *lexicon;
    StageState letters;
    const Wording *wording;
    Text previous; /* a word, or empty at the start of a phrase */
    const char *next;
    bool shouting; /* so capitals are no sign of an acronym */
} Pronouncer;

/* Keeps `wording`. Check arena->failed afterwards. */
void pronouncer_init(Pronouncer *pronouncer, const VoiceModel *model, const Wording *wording,
                     Arena *arena);

/* Takes the next words. A long sentence gives several scripts. Returns false when none is left. */
bool pronouncer_next(Pronouncer *pronouncer, Script *script);

#endif
