/* Settings from a file and from the command line. */
#ifndef SETTINGS_LOAD_H
#define SETTINGS_LOAD_H

#include "src/settings/settings.h"

enum { MAX_OVERRIDES = 128, MAX_KEY = 128 };

typedef struct {
    const char *option; /* as typed, for messages */
    char key[MAX_KEY];
    const char *value;
    bool verbatim; /* text is taken as it stands, even if it starts with a quote */
} Override;

/* Kept, so that a reload can apply it again. */
typedef struct {
    const char *path; /* NULL for the default file, which need not exist */
    Override overrides[MAX_OVERRIDES];
    int override_count;
} SettingsOrigin;

int settings_load(Settings *settings, const SettingsOrigin *origin, Error *error);
/* Checks it at once. Without a `key`, `text` is KEY=VALUE. */
int settings_add_override(SettingsOrigin *origin, const char *option, const char *key,
                          const char *text, Error *error);
/* Finds control.socket even in a file that does not load, since a refused reload leaves one behind.
 */
void settings_salvage_socket(Settings *settings, const SettingsOrigin *origin);
bool is_overridden(const SettingsOrigin *origin, const char *key);

#endif
