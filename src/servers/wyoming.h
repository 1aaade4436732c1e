/* The Wyoming server, for Home Assistant. Each connection has a thread. */
#ifndef SERVERS_WYOMING_H
#define SERVERS_WYOMING_H

#include "src/daemon/pipeline.h"

typedef struct WyomingServer WyomingServer;

/* `listener` stays the caller's. Returns NULL on failure. */
WyomingServer *wyoming_start(Pipeline *pipeline, int listener, Error *error);
/* The pipeline is closing by then. */
void wyoming_stop(WyomingServer *server);

#endif
