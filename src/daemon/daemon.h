/* The daemon: plays what the codec makes of the microphone, until SIGTERM or SIGINT. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "src/settings/settings.h"

/* Tries what the settings name, short of opening devices. */
int daemon_check(const Settings *settings, Error *error);
int daemon_run(const Settings *settings, Error *error);

#endif
