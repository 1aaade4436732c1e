/* The daemon's parts, and how new settings replace them. */
#ifndef DAEMON_RELOAD_H
#define DAEMON_RELOAD_H

#include "src/daemon/services.h"
#include "src/live/codec_loop.h"
#include "src/servers/control/server.h"
#include "src/settings/load.h"

typedef struct {
    const SettingsOrigin *origin;
    CodecLoop *loop;
    Devices *devices;
    Services *services;
    ControlServer *control;
    ControlServer *retired; /* replaced by a reload, but still to answer it */
    SampleHandler hear;
    void (*tend)(void *daemon); /* keeps the audio going for a moment, while models load */
    Meters meters;
    bool muted;
    double started, status_posted;
    Error announced; /* the last status that systemd was given */
} Daemon;

/* Changes nothing if it fails. */
int daemon_apply(Daemon *daemon, const Settings *settings, Error *error);

#endif
