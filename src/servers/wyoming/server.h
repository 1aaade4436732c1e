/* The Wyoming server, for Home Assistant. Each connection has a thread. */
#ifndef SERVERS_WYOMING_SERVER_H
#define SERVERS_WYOMING_SERVER_H

#include "src/speech/shared_models.h"

typedef struct WyomingServer WyomingServer;

/* The caller still owns `listener`. Returns NULL on failure. */
WyomingServer *wyoming_start(SharedModels *models, int listener, Error *error);
/* Call it only after the shared models have been marked as closing. */
void wyoming_stop(WyomingServer *server);

#endif
