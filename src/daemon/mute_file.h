/* A file whose presence keeps the microphone muted across a restart, a crash or a reboot. */
#ifndef DAEMON_MUTE_FILE_H
#define DAEMON_MUTE_FILE_H

#include "src/settings/settings.h"

bool mute_file_exists(const Settings *settings);
int mute_file_set(const Settings *settings, bool muted, Error *error);

#endif
