/* Changes the pace of speech, and keeps its pitch, with Sonic. */
#ifndef FORMATS_AUDIO_STRETCHER_H
#define FORMATS_AUDIO_STRETCHER_H

#include "src/formats/audio/writer.h"

/* Takes ownership of `next`, even on failure. Returns NULL on failure. */
AudioWriter *stretcher_create(AudioWriter *next, float speed, Error *error);

#endif
