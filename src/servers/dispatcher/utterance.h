/* Has the daemon speak one message, and writes it as Speech Dispatcher's events. */
#ifndef SERVERS_DISPATCHER_UTTERANCE_H
#define SERVERS_DISPATCHER_UTTERANCE_H

#include <jansson.h>

#include "models/base/stopper.h"
#include "src/servers/dispatcher/ssml.h"

typedef struct {
    const char *socket; /* control.socket */
    json_t *request;    /* for say, without its text; it is changed */
    Stopper stopper;
    const bool *pause_due; /* if so, it ends at the next of Speech Dispatcher's own marks */
} UtteranceOptions;

typedef enum {
    UTTERANCE_ENDED,
    UTTERANCE_STOPPED,
    UTTERANCE_PAUSED,
    UTTERANCE_FAILED
} UtteranceEnd;

/* Writes its audio and marks to standard output. */
UtteranceEnd utter(const UtteranceOptions *options, const MarkedText *message, Error *error);

#endif
