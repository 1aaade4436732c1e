/* Tells systemd how the daemon is doing. Without $NOTIFY_SOCKET it does nothing. */
#ifndef DAEMON_NOTIFY_H
#define DAEMON_NOTIFY_H

#include "src/base/log.h"

/* Sends lines of KEY=value. */
void notify(const char *format, ...) PRINTF_LIKE(1);

/* The seconds between watchdog messages, or infinity if none are wanted. */
double notify_watchdog_interval(void);

#endif
