/*
 * The daemon. Its main thread is the audio loop, which polls the devices, the mode and the control
 * socket in turn, and never blocks on anything else.
 */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "src/settings/load.h"

/* Loads the models and resolves the names in the settings, but opens no device or socket. */
int daemon_check(const Settings *settings, Error *error);
/* Runs until SIGTERM or SIGINT. A reload reads `origin` again. */
int daemon_run(const Settings *settings, const SettingsOrigin *origin, Error *error);

#endif
