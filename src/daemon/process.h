/* The daemon as a system service: its signals, its log, and its notifications to systemd. */
#ifndef DAEMON_PROCESS_H
#define DAEMON_PROCESS_H

#include "models/base/error.h"
#include "src/base/log.h"

/* SIGTERM and SIGINT also set a deadline. A process that is still there then exits with status 1.
 */
void signals_install(void);

bool signals_want_stop(void);
/* Whether a SIGHUP has come since the last call. */
bool signals_take_reload(void);

/* From then on, lines that do not fit in the queue are dropped, and their number is logged. */
int log_queue_start(Error *error);
/* Waits a moment for the queue to drain, and if it does, goes back to writing directly. */
void log_queue_stop(void);

/* Sends lines of KEY=value. */
void notify(const char *format, ...) PRINTF_LIKE(1);

/* The seconds between watchdog messages, or infinity if none are wanted. */
double notify_watchdog_interval(void);

#endif
