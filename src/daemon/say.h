/* speechctl say: speaks a client's text on the speaker, or back to the client as WAV. */
#ifndef DAEMON_SAY_H
#define DAEMON_SAY_H

#include "src/base/threads.h"
#include "src/live/speech_queue.h"
#include "src/speech/shared_models.h"

/* Speaks on a thread of `crew`, which replies to `client`, and stops if the client disconnects. */
int announce(Crew *crew, SharedModels *models, SpeechQueue *speech, json_t *request, int client,
             Error *error);

#endif
