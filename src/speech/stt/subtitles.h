/* Phrases as the cues of SubRip or WebVTT. */
#ifndef SPEECH_STT_SUBTITLES_H
#define SPEECH_STT_SUBTITLES_H

#include "src/base/output.h"
#include "src/speech/stt/phrase.h"

typedef struct {
    Output *output;
    bool web;
    bool word_times; /* WebVTT marks each word's start, and SubRip has a cue for each word */
    int64_t count;   /* of the cues so far */
} Subtitles;

int write_cues(Subtitles *subtitles, const Phrase *phrase);

#endif
