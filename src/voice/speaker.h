/* Speaks text sentence by sentence as it arrives, in flat memory. */
#ifndef VOICE_SPEAKER_H
#define VOICE_SPEAKER_H

#include "src/voice/voice.h"

typedef struct Speaker Speaker;

/* `voice` has begun an utterance. Failures go to `error`. Returns NULL on failure. */
Speaker *speaker_create(Voice *voice, AudioSink sink, Error *error);
void speaker_destroy(Speaker *speaker);

/* The text may be cut anywhere, even inside a character. Returns when all that can be is said. */
int speaker_add(Speaker *speaker, Text text);
/* The sink has begun by the end of this, even if there was nothing to say. */
int speaker_finish(Speaker *speaker);

#endif
