/* The daemon as a system service: its signals, its log, and its notifications to systemd. */
#ifndef DAEMON_PROCESS_H
#define DAEMON_PROCESS_H

#include "models/base/error.h"
#include "src/base/log.h"

/* After SIGTERM or SIGINT, a process that has not ended by a deadline exits with status 1. */
void signals_install(void);

bool signals_want_stop(void);
/* Whether a SIGHUP has come since the last call. */
bool signals_take_reload(void);

/* Starts the log thread. Lines that do not fit in its queue are dropped, and their count logged. */
int log_queue_start(Error *error);
/* Waits a moment for the queue to drain, and if it does, goes back to writing directly. */
void log_queue_stop(void);

/* Sends lines of KEY=value to systemd. Without $NOTIFY_SOCKET it does nothing. */
void notify(const char *format, ...) PRINTF_LIKE(1);

/* The seconds between watchdog messages, or infinity if none are wanted. */
double notify_watchdog_interval(void);

#endif
