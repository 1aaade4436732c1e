/* The assistant: the audio loop gives it the microphone, and a thread of its own answers. */
#ifndef LIVE_ASSISTANT_H
#define LIVE_ASSISTANT_H

#include "src/live/speech_queue.h"
#include "src/speech/shared_models.h"

typedef struct Assistant Assistant;

/* Returns NULL on failure. */
Assistant *assistant_create(SharedModels *models, SpeechQueue *speech, Error *error);
/* `models->closing` must be set first, which is what ends the thread. */
void assistant_destroy(Assistant *assistant);

/* Takes mono at SPEECH_RATE. What is played is heard at most `round_trip` seconds later. */
void assistant_capture(Assistant *assistant, const float *samples, size_t count, double round_trip);
/* The probability that the latest frame holds speech. */
float assistant_speech(const Assistant *assistant);
/* The last question and answer are included only `with_words`. */
json_t *assistant_status(Assistant *assistant, bool with_words);

#endif
