/* Speaks text sentence by sentence as it arrives, in flat memory. */
#ifndef SPEECH_TTS_TEXT_READER_H
#define SPEECH_TTS_TEXT_READER_H

#include "src/formats/audio/writer.h"
#include "src/speech/tts/voice.h"

typedef struct {
    const char *saved_voice; /* a saved voice or a clip; NULL for voice.name */
    const char *language;    /* NULL for voice.language. If the voice lacks it, espeak-ng speaks */
    int pace;                /* in percent; 0 for voice.rate */
    int pitch;               /* in percent; 0 for the voice's own */
    int softening;           /* the percent by which it is softer than voice.volume */
    uint64_t seed;
    bool eager; /* start speaking after the first clause, to cut latency */
    Stopper stopper;
    /* Makes the writer, once the voice's format is known. It returns NULL on failure. */
    AudioWriter *(*open)(void *context, AudioFormat format);
    void *context;
    /* Or, for a voice with a codec: gets the frames. The caller begins and ends it. */
    FrameSink *codes;
    /* Or gets what would be said, as text. */
    FILE *listing;
} SpeechRequest;

typedef struct TextReader TextReader;

/* Failures go to `error`, then and later. Returns NULL on failure. */
TextReader *text_reader_create(Voice *voice, const SpeechRequest *request, Error *error);
void text_reader_destroy(TextReader *reader);

/*
 * The text may be split anywhere, even inside a character. Returns after speaking every complete
 * sentence.
 */
int text_reader_add(TextReader *reader, Text text);
/* The same, for a source that may leave out the space between two messages. */
int text_reader_add_chunk(TextReader *reader, Text text);
/* After how many seconds without more text a flush is due. INFINITY if no sentence is finished. */
double text_reader_patience(const TextReader *reader);
/* Speaks the finished sentences that still wait to see what follows them. */
int text_reader_flush(TextReader *reader);
/* Finishes the writer, which is opened even if there was nothing to say. */
int text_reader_finish(TextReader *reader);

/* All of the above, for a text that is whole. */
int speak_text(Voice *voice, const SpeechRequest *request, Text text, Error *error);

#endif
