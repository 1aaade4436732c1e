/* Changes the pace of speech, and keeps its pitch, with Sonic. */
#ifndef AUDIO_STRETCHER_H
#define AUDIO_STRETCHER_H

#include "src/audio/writer.h"

/* Takes over `next`, even on failure, which gives NULL. */
AudioWriter *stretcher_create(AudioWriter *next, float speed, Error *error);

#endif
