/* Something that can speak a sentence. One thread uses it at a time. */
#ifndef VOICE_VOICE_H
#define VOICE_VOICE_H

#include "models/text/utf8.h"
#include "src/audio/reader.h"
#include "src/settings/settings.h"

typedef struct Voice Voice;

struct Voice {
    AudioFormat format; /* its usual one */
    /* Starts an utterance. `talker` is a saved voice or a clip, or empty for any. */
    int (*begin)(Voice *voice, const char *talker, uint64_t seed, Error *error);
    /* Begins `sink`, and gives it audio as it is made. A sink that fails stops it at once. */
    int (*speak)(Voice *voice, Text sentence, const AudioSink *sink, Error *error);
    void (*destroy)(Voice *voice);
};

/* The settings outlive the voice. Returns NULL on failure. */
Voice *moss_voice_open(const Settings *settings, Error *error);

#endif
