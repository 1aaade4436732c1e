/* What happens in a call, as the owner learns of it: by a tone, and through hooks.command. */
#ifndef LIVE_ALERTS_H
#define LIVE_ALERTS_H

#include "models/base/utf8.h"
#include "src/base/threads.h"
#include "src/settings/settings.h"

enum { MAX_PERSON_NAME = 24 };

/* It comes from the network. It holds only whole, printable characters, and starts with no dash. */
typedef struct {
    char text[MAX_PERSON_NAME + 1];
} PersonName;

PersonName person_name(Text given);

typedef enum { EVENT_JOIN, EVENT_LEAVE, EVENT_RING, EVENT_TALK, EVENT_QUIET } CallEvent;

typedef enum { CHIME_NONE, CHIME_JOIN, CHIME_LEAVE, CHIME_RING } ChimeKind;

/* Starts as zeros. */
typedef struct {
    ChimeKind kind;
    int played;
} Chime;

/* A ring is not cut short by another kind. */
void chime_start(Chime *chime, ChimeKind kind);
/* Adds it to up to `count` samples at SPOKEN_RATE, and returns how many it sounds in. */
size_t chime_mix(Chime *chime, float *samples, size_t count);

enum { WAITING_HOOKS = 64 };

/* Starts as zeros. Hooks run one at a time and in order, on a thread of their own. */
typedef struct {
    struct HookCall {
        SettingText command;
        CallEvent event;
        PersonName name;
    } calls[WAITING_HOOKS];
    atomic_uint added, done;
    atomic_bool stopping;
    bool started;
    pthread_t thread;
} Hooks;

/* Never waits. Does nothing without a command. */
void hooks_add(Hooks *hooks, const SettingText command, CallEvent event, const char *name);
void hooks_stop(Hooks *hooks);

typedef struct {
    Chime chime;
    Hooks hooks;
} Alerts;

#endif
