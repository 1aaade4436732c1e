/* A thread-safe synthesiser of sentences: the built-in voice, moss-tts, a program or a server. */
#ifndef SPEECH_TTS_VOICE_H
#define SPEECH_TTS_VOICE_H

#include "models/base/utf8.h"
#include "src/formats/coded/frame_sink.h"
#include "src/speech/text/cleaning.h"
#include "src/speech/text/dictionary.h"
#include "src/speech/tts/saved_voices.h"

#define BUILTIN_TALKER "kathleen"

enum { LEAST_PACE = 25, USUAL_PACE = 100, MOST_PACE = 400 };
enum { LEAST_PITCH = 50, USUAL_PITCH = 100, MOST_PITCH = 200 };

/* What carries over from one sentence of a text to the next. */
typedef struct {
    /* If none is chosen, the first piece's is kept, so that the voice does not change. */
    SavedVoice saved_voice;
    uint64_t random;
    int gap_frames; /* of silence, due before the next piece */
    Stopper stopper;
    /* Only for a voice with a codec, which sets its own pace and pitch. */
    int pace, pitch;
    FrameSink *codes;   /* gets these instead of audio */
    FILE *listing;      /* or this gets the words and the phonemes */
    const char *talker; /* a server's name for the voice, or empty */
} Delivery;

typedef struct Voice Voice;

struct Voice {
    const char *name;
    const Settings *settings;
    AudioFormat format; /* its usual one */
    bool is_model;      /* so it cannot read digits */
    /* Begins `sink`, and gives it audio as it is made. A sink that fails stops it at once. */
    int (*speak)(Voice *voice, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error);
    void (*destroy)(Voice *voice);
    /* Only the built-in voice has these: its one talker's name, whose codes it speaks, and its
     * words. */
    const char *talker;
    const SpeechcodecModel *codec;
    KnownWords words;
    int boost;              /* the percent by which its audio must be raised to a usual loudness */
    Dictionary *dictionary; /* or NULL */
    bool is_remote;         /* so it knows its own talkers */
};

/* moss-tts takes saved voices, and tends to run on after a word or two. */
static inline bool voice_clones(const Voice *voice)
{
    return voice->is_model && !voice->talker;
}

/*
 * The one that the settings name, else moss-tts if it is installed, else the built-in voice for
 * English and espeak-ng for the rest. The settings outlive the voice. Returns NULL on failure.
 */
Voice *voice_open(const Settings *settings, Error *error);
void voice_close(Voice *voice);
/* Whether voice_open() would give the built-in voice, or one that was trained from it. */
bool voice_is_builtin(const Settings *settings);
/* Whether it is known to speak `language`, of any region. */
bool voice_speaks(const Voice *voice, const char *language);
/* Whether `name` is that of the voice's own talker. */
bool voice_is_named(const Voice *voice, const char *name);

/* `name` is the built-in model's, or a folder. */
Voice *builtin_voice_open(const Settings *settings, const char *name, Error *error);
Voice *remote_voice_open(const Settings *settings, Error *error);
Voice *moss_voice_open(const Settings *settings, Error *error);
Voice *command_voice_open(const Settings *settings, const char *command, const char *language,
                          Error *error);
/* `pace` is in percent. */
Voice *espeak_voice_open(const Settings *settings, const char *language, int pace, Error *error);

#endif
