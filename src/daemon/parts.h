/*
 * Everything that the settings make. A reload builds a second set beside the running one, sharing
 * whatever is unchanged, so a failure at any step leaves the running set untouched.
 */
#ifndef DAEMON_PARTS_H
#define DAEMON_PARTS_H

#include "src/daemon/services.h"
#include "src/live/mode.h"
#include "src/servers/control/server.h"

/* All zeros is the empty set. */
typedef struct {
    Live live;
    Services *services;
    ControlServer *control; /* NULL if another daemon has the usual socket */
} Parts;

/* All of these can block, so none is for the audio loop. Call parts_release() after a failure. */

/* Loads models and resolves names. `parts` starts empty, but for its settings and meters. */
int parts_load(Parts *parts, const Parts *running, Error *error);
/* Then opens the sockets, and sets up devices that give their audio to `hear`. */
int parts_open(Parts *parts, const Parts *running, SampleHandler hear, void *context, Error *error);
/* Destroys what `parts` does not share with `kept`. */
void parts_release(Parts *parts, const Parts *kept);

#endif
