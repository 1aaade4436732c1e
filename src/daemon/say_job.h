/* speechctl say: speaks a client's text on the speaker, to the far end, or back to the client as
 * WAV. */
#ifndef DAEMON_SAY_JOB_H
#define DAEMON_SAY_JOB_H

#include "src/daemon/parts.h"

/* Speaks on a thread of its own, which replies to the client, and stops if that disconnects. */
int start_say_job(const Parts *parts, const ControlCommand *command, Error *error);

#endif
