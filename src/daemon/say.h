/* speechctl say: speaks a client's text on the speaker, or back to the client as WAV. */
#ifndef DAEMON_SAY_H
#define DAEMON_SAY_H

#include "src/base/threads.h"
#include "src/live/speech_queue.h"
#include "src/speech/shared_models.h"

/* Starts a thread of `crew`, which replies to `client` when it is done, or stops if that leaves. */
int announce(Crew *crew, SharedModels *models, SpeechQueue *speech, json_t *request, int client,
             Error *error);

#endif
