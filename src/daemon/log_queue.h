/* Writes the log from a thread, so that a reader that stalls cannot hold up the audio loop. */
#ifndef DAEMON_LOG_QUEUE_H
#define DAEMON_LOG_QUEUE_H

#include "models/base/error.h"

/* From then on, lines that do not fit in the queue are dropped, and their number is logged. */
int log_queue_start(Error *error);
/* Waits a moment for the queue to drain, and if it does, goes back to writing directly. */
void log_queue_stop(void);

#endif
