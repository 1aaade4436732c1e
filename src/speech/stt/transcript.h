/* Writes a transcript as text, subtitles or JSON. */
#ifndef SPEECH_STT_TRANSCRIPT_H
#define SPEECH_STT_TRANSCRIPT_H

#include "src/speech/stt/transcriber.h"

/* The last three are OpenAI's verbose_json, json, and events. */
typedef enum {
    TRANSCRIPT_TEXT,
    TRANSCRIPT_SRT,
    TRANSCRIPT_VTT,
    TRANSCRIPT_JSON,
    TRANSCRIPT_BRIEF_JSON,
    TRANSCRIPT_EVENTS
} TranscriptForm;

/* Takes audio, and writes what it says. Returns NULL on failure. */
AudioWriter *transcript_writer_create(Output *output, TranscriptForm form,
                                      const RecognitionModels *recognition);

#endif
