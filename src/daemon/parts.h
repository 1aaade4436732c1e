/*
 * Everything that is built from the settings. A reload builds a second set beside the running one,
 * sharing whatever is unchanged, so a failure at any step leaves the running set untouched.
 */
#ifndef DAEMON_PARTS_H
#define DAEMON_PARTS_H

#include "src/base/threads.h"
#include "src/live/mode.h"
#include "src/live/speech_queue.h"
#include "src/servers/control/server.h"
#include "src/servers/http/server.h"
#include "src/servers/wyoming/server.h"

enum { SERVER_HTTP, SERVER_WYOMING, SERVERS };

/* The settings with names and keys resolved, so that a reload can tell whether anything changed. */
typedef struct {
    Settings settings; /* those that do not concern the services are zero */
    bool assists;
    HttpAccess http;
    Address wyoming;
    struct timespec dictionary_changed;
    unsigned installed; /* a bit for each model in the catalogue */
} ServicePlan;

typedef struct {
    ServicePlan plan;
    SharedModels *models;
    SpeechQueue *speech, *announcements;
    ThreadGroup say_threads;
    int listeners[SERVERS]; /* or -1 */
    HttpServer *http;
    WyomingServer *wyoming;
} Services;

/* All zeros is the empty set. */
typedef struct {
    Live live;
    Services *services;
    ControlServer *control; /* NULL if another daemon has the usual socket */
} Parts;

/* These three can block, so none is for the audio loop. Call parts_release() after a failure. */

/* Loads models and resolves names. `parts` starts empty, but for its settings and meters. */
int parts_load(Parts *parts, const Parts *running, Error *error);
/* Then opens the sockets, and sets up devices that give their audio to `hear`. */
int parts_open(Parts *parts, const Parts *running, SampleHandler hear, void *context, Error *error);
/* Destroys what `parts` does not share with `kept`. */
void parts_release(Parts *parts, const Parts *kept);

#endif
