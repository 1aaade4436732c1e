/* The Wyoming server, for Home Assistant. Each connection has a thread. */
#ifndef SERVERS_WYOMING_SERVER_H
#define SERVERS_WYOMING_SERVER_H

#include "src/speech/shared_models.h"

typedef struct WyomingServer WyomingServer;

/* `listener` stays the caller's. Returns NULL on failure. */
WyomingServer *wyoming_start(SharedModels *models, int listener, Error *error);
/* The pipeline is closing by then. */
void wyoming_stop(WyomingServer *server);

#endif
