/*
 * Applies settings, at the start and on each reload. A thread of its own builds the new parts and
 * destroys the old ones. The audio loop only swaps the two sets.
 */
#ifndef DAEMON_RELOAD_H
#define DAEMON_RELOAD_H

#include <semaphore.h>

#include "src/daemon/parts.h"
#include "src/settings/load.h"

enum { MAX_RELOAD_CLIENTS = 16 };

typedef enum {
    RELOAD_IDLE,
    RELOAD_BUILDING,
    RELOAD_BUILT,           /* the thread waits for the swap */
    RELOAD_CLOSING_DEVICES, /* the old ones may still hold the sound card */
    RELOAD_RELEASING,
    RELOAD_DONE,
} ReloadPhase;

typedef struct {
    /* The owner sets these, and the rest starts as zeros. */
    const SettingsOrigin *origin;
    Parts *running;
    Meters *meters;
    Alerts *alerts;
    SampleHandler hear;
    void *context;

    _Atomic ReloadPhase phase;
    pthread_t thread;
    sem_t swapped;
    Parts spare; /* the new parts before the swap, and the old ones after it */
    Error error;
    bool wanted; /* asked for since the current reload began */
    /* The first `clients_served` get the current reload's result, and the others the next's. */
    int clients[MAX_RELOAD_CLIENTS], client_count, clients_served;
} Reloader;

/* Builds the first parts. Waits for that, unless a signal asks to stop, which is no failure. */
int reloader_start(Reloader *reloader, const Settings *settings, Error *error);

/* These are for the audio loop, and never wait. */

/* `client` is a control connection that gets the result, or -1. */
int reloader_request(Reloader *reloader, int client, Error *error);
void reloader_poll(Reloader *reloader);

/*
 * Waits for the thread to end. Returns false at once if that is still building, since a name lookup
 * or the loading of a model cannot be interrupted. The running parts must then not be destroyed.
 */
bool reloader_finish(Reloader *reloader);

#endif
