/* Keeps the driver process running: restarts it, with back-off, whenever audio stops flowing. */
#ifndef LIVE_DEVICES_SUPERVISOR_H
#define LIVE_DEVICES_SUPERVISOR_H

#include "src/base/child.h"
#include "src/live/devices/shared.h"

typedef struct {
    AudioSettings settings;
    int preferred_rates[DIRECTIONS];
    bool copy_playback;
    Helper helper;
    SharedAudio *shared; /* the helper's memory; NULL between attempts */
    bool running;
    unsigned starts; /* counts the times that audio began to flow */
    Error problem;   /* why audio is not running */

    double last_poll, next_attempt, back_off, last_logged;
    double age, window; /* seconds since the attempt began, and since the last check of progress */
    unsigned frames_seen[DIRECTIONS];
    bool problem_logged;
} Supervisor;

void supervisor_init(Supervisor *supervisor, const AudioSettings *settings,
                     const int preferred_rates[DIRECTIONS], bool copy_playback);
/* Never waits for a device. `shared` may be used while `running` is set. */
void supervisor_poll(Supervisor *supervisor, double now);
/* Ends the current attempt, reports `cause`, and tries again after the back-off. */
void supervisor_give_up(Supervisor *supervisor, double now, const char *cause);
void supervisor_stop(Supervisor *supervisor);

#endif
