/* The Wyoming server, for Home Assistant. Each connection has a thread. */
#ifndef SERVERS_WYOMING_SERVER_H
#define SERVERS_WYOMING_SERVER_H

#include "src/servers/wyoming/event.h"
#include "src/speech/shared_models.h"

/* `input` and `output` share one Error. A failure is sent to the client, and ends the session. */
int wyoming_converse(SharedModels *models, Input *input, Output *output, Stopper stopper);

typedef struct WyomingServer WyomingServer;

/* The caller still owns `listener`. Returns NULL on failure. */
WyomingServer *wyoming_start(SharedModels *models, int listener, Error *error);
/* Call it only after the shared models have been marked as closing. */
void wyoming_stop(WyomingServer *server);

#endif
