/* Cuts connections that pass their deadlines. libmicrohttpd's own timeout yields to every byte. */
#ifndef SERVERS_HTTP_WATCHDOG_H
#define SERVERS_HTTP_WATCHDOG_H

#include "models/base/error.h"

typedef struct Watch {
    _Atomic double deadline; /* as clock_now(); any thread may move it */
    int socket;
    struct Watch *next;
} Watch;

typedef struct Watchdog Watchdog;

/* Returns NULL on failure. */
Watchdog *watchdog_start(Error *error);
void watchdog_stop(Watchdog *watchdog);

/* Returns NULL when memory runs out. The socket must stay open until the watch is removed. */
Watch *watchdog_add(Watchdog *watchdog, int socket, double deadline);
void watchdog_remove(Watchdog *watchdog, Watch *watch);

#endif
