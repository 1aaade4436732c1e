/* Something that can speak a sentence: moss-tts, or another program. Threads may share it. */
#ifndef SPEECH_TTS_VOICE_H
#define SPEECH_TTS_VOICE_H

#include "models/base/utf8.h"
#include "src/formats/audio/reader.h"
#include "src/speech/tts/saved_voices.h"

/* What carries over from one sentence of a text to the next. */
typedef struct {
    /* If none is chosen, the first piece's is kept, so that the voice does not change. */
    SavedVoice saved_voice;
    uint64_t random;
    int gap_frames; /* of silence, due before the next piece */
    Stopper stopper;
} Delivery;

typedef struct Voice Voice;

struct Voice {
    const char *name;
    const Settings *settings;
    AudioFormat format; /* its usual one */
    bool is_model;      /* so it takes talkers, and cannot read digits */
    /* Begins `sink`, and gives it audio as it is made. A sink that fails stops it at once. */
    int (*speak)(Voice *voice, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error);
    void (*destroy)(Voice *voice);
};

/*
 * The one that the settings name, else moss-tts if it is installed, else espeak-ng, with a note of
 * which. The settings outlive the voice. Returns NULL on failure.
 */
Voice *voice_open(const Settings *settings, Error *error);
void voice_close(Voice *voice);

Voice *moss_voice_open(const Settings *settings, Error *error);
Voice *command_voice_open(const Settings *settings, const char *command, Error *error);

#endif
