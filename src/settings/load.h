/* Settings from a file and from the command line. */
#ifndef SETTINGS_LOAD_H
#define SETTINGS_LOAD_H

#include "src/settings/settings.h"

enum { MAX_OVERRIDES = 128, MAX_KEY = 128 };

typedef struct {
    const char *option; /* as typed, for messages */
    char key[MAX_KEY];
    const char *value;
    bool verbatim; /* the value is literal, even if it starts with a quote */
} Override;

/* Where the settings come from. The daemon keeps it for reloads. */
typedef struct {
    const char *path; /* NULL for the default file, which need not exist */
    Override overrides[MAX_OVERRIDES];
    int override_count;
} SettingsOrigin;

/* Not thread-safe. A later assignment of a key replaces an earlier one. */
int settings_load(Settings *settings, const SettingsOrigin *origin, Error *error);
/* Validates the override and records it. Without a `key`, `text` is KEY=VALUE. */
int settings_add_override(SettingsOrigin *origin, const char *option, const char *key,
                          const char *text, Error *error);
/* Finds control.socket in a file that does not load, so that speechctl still reaches the daemon. */
void settings_salvage_socket(Settings *settings, const SettingsOrigin *origin);
bool is_overridden(const SettingsOrigin *origin, const char *key);

#endif
