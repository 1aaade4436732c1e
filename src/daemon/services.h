/* All that runs beside the audio loop: the pipeline, its servers, and the assistant. */
#ifndef DAEMON_SERVICES_H
#define DAEMON_SERVICES_H

#include "src/base/threads.h"
#include "src/live/assistant.h"
#include "src/servers/http/server.h"
#include "src/servers/wyoming/server.h"

enum { SERVER_HTTP, SERVER_WYOMING, SERVERS };

/* What the settings come to, so that a reload can tell whether anything has changed. */
typedef struct {
    Settings settings; /* only those that matter here */
    HttpAccess http;
    Address wyoming;
    unsigned installed; /* a bit for each model in the catalogue */
} ServicePlan;

typedef struct {
    ServicePlan plan;
    SharedModels *models;
    SpeechQueue *speech;
    Assistant *assistant;
    Crew announcers;
    int listeners[SERVERS]; /* or -1 */
    HttpServer *http;
    WyomingServer *wyoming;
} Services;

int services_plan(ServicePlan *plan, const Settings *settings, Error *error);
bool services_follow(const Services *services, const ServicePlan *plan);

/*
 * Loads the models on a thread of low priority, and calls `tend` again and again meanwhile. It
 * opens no socket. Returns NULL on failure.
 */
Services *services_create(const ServicePlan *plan, void (*tend)(void *context), void *context,
                          Error *error);
/* Shares the sockets of `old`, which may be NULL, where the address is the same. */
int services_serve(Services *services, const Services *old, Error *error);
void services_destroy(Services *services);

#endif
