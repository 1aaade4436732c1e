/* What runs beside the audio loop: the shared models, and the servers and threads that use them. */
#ifndef DAEMON_SERVICES_H
#define DAEMON_SERVICES_H

#include "src/base/threads.h"
#include "src/live/speech_queue.h"
#include "src/servers/http/server.h"
#include "src/servers/wyoming/server.h"

enum { SERVER_HTTP, SERVER_WYOMING, SERVERS };

/* The settings with names and keys resolved, so that a reload can tell whether anything changed. */
typedef struct {
    Settings settings; /* those that do not concern the services are zero */
    bool assists;
    HttpAccess http;
    Address wyoming;
    unsigned installed; /* a bit for each model in the catalogue */
} ServicePlan;

typedef struct {
    ServicePlan plan;
    SharedModels *models;
    SpeechQueue *speech;
    Crew announcers;
    int listeners[SERVERS]; /* or -1 */
    HttpServer *http;
    WyomingServer *wyoming;
} Services;

/*
 * Loads the models, but opens no socket. Returns `running`, which may be NULL, if nothing that
 * concerns it has changed, and NULL on failure.
 */
Services *services_open(const Settings *settings, bool assists, Services *running, Error *error);
/* Starts the servers. They may take over the ports of `replaced`, which can be NULL. */
int services_serve(Services *services, const Services *replaced, Error *error);
/* Tells every thread that uses the models to end, without waiting. */
void services_cancel(Services *services);
void services_destroy(Services *services);

#endif
