/* Turns signals into requests that the main loop picks up. */
#ifndef DAEMON_SIGNALS_H
#define DAEMON_SIGNALS_H

#include <stdbool.h>

/* SIGTERM and SIGINT also set a deadline, after which the process ends whatever it is waiting for.
 */
void signals_install(void);

bool signals_want_stop(void);
/* True once for each SIGHUP, or run of them. */
bool signals_take_reload(void);

#endif
