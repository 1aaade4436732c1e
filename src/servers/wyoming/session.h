/* One Wyoming client's events, and the answers to them. */
#ifndef SERVERS_WYOMING_SESSION_H
#define SERVERS_WYOMING_SESSION_H

#include "src/servers/wyoming/event.h"
#include "src/speech/shared_models.h"

/* `input` and `output` share one Error. A failure is sent to the client, and ends the session. */
int wyoming_converse(SharedModels *models, Input *input, Output *output, Stopper stopper);

/* The data of the info event. */
json_t *wyoming_info(const SharedModels *models);

#endif
