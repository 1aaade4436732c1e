/* The daemon: one thread that tends the devices, the chain and the control socket in turn. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "src/settings/load.h"

/* Tries what the settings name, short of opening devices and sockets. */
int daemon_check(const Settings *settings, Error *error);
/* Runs until SIGTERM or SIGINT. A reload reads `origin` again. */
int daemon_run(const Settings *settings, const SettingsOrigin *origin, Error *error);

#endif
