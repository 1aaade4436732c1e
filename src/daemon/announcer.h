/* speechctl say: speaks a client's text on the speaker, or back to the client as WAV. */
#ifndef DAEMON_ANNOUNCER_H
#define DAEMON_ANNOUNCER_H

#include "src/base/threads.h"
#include "src/daemon/pipeline.h"
#include "src/daemon/playback.h"

/* Starts a thread of `crew`, which replies to `client` when it is done, or stops if that leaves. */
int announce(Crew *crew, Pipeline *pipeline, Playback *playback, json_t *request, int client,
             Error *error);

#endif
