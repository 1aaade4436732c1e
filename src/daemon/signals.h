/* Turns signals into requests that the main loop picks up. */
#ifndef DAEMON_SIGNALS_H
#define DAEMON_SIGNALS_H

#include <stdbool.h>

/* SIGTERM and SIGINT also set a deadline. A process that is still there then exits with status 1.
 */
void signals_install(void);

bool signals_want_stop(void);
/* Whether a SIGHUP has come since the last call. */
bool signals_take_reload(void);

#endif
