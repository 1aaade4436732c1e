#include "src/live/devices/supervisor.h"

#include <math.h>
#include <string.h>

#include "src/base/child.h"
#include "src/base/log.h"

#define FIRST_BACK_OFF 0.25
#define LAST_BACK_OFF 2.0
#define START_SECONDS 10.0 /* listing every card and server can be slow */
#define STALL_SECONDS 1.0
#define STEADY_SECONDS 5.0
#define STOP_SECONDS 0.3
#define LOG_SECONDS 10.0

void supervisor_init(Supervisor *supervisor, const AudioSettings *settings,
                     const int preferred_rates[DIRECTIONS], bool copy_playback)
{
    *supervisor =
        (Supervisor){.settings = *settings,
                     .preferred_rates = {preferred_rates[CAPTURE], preferred_rates[PLAYBACK]},
                     .copy_playback = copy_playback,
                     .back_off = FIRST_BACK_OFF,
                     .last_logged = -INFINITY};
    error_describe(&supervisor->problem, "the devices are being opened");
}

static void end_attempt(Supervisor *supervisor, double patience)
{
    if (supervisor->helper.child > 0) {
        supervisor->shared->stop = true;
        child_finish(supervisor->helper.child, patience);
    }
    helper_release(&supervisor->helper);
    supervisor->shared = NULL;
    supervisor->running = false;
}

void supervisor_stop(Supervisor *supervisor)
{
    end_attempt(supervisor, supervisor->running ? STOP_SECONDS : 0);
}

/*
 * Ends this attempt and schedules the next. Each cause is logged once, and logging is rate-limited
 * for a flapping device.
 */
void supervisor_give_up(Supervisor *supervisor, double now, const char *cause)
{
    if (strcmp(cause, supervisor->problem.message) != 0)
        supervisor->problem_logged = false;
    snprintf(supervisor->problem.message, sizeof supervisor->problem.message, "%s", cause);
    if (!supervisor->problem_logged && now - supervisor->last_logged >= LOG_SECONDS) {
        log_warning("%s; trying again until it works", cause);
        supervisor->problem_logged = true;
        supervisor->last_logged = now;
    }
    end_attempt(supervisor, 0);
    supervisor->next_attempt = now + supervisor->back_off;
    supervisor->back_off = fmin(2 * supervisor->back_off, LAST_BACK_OFF);
}

static int start_helper(Supervisor *supervisor, Error *error)
{
    if (helper_prepare(&supervisor->helper, shared_audio_size(), error) < 0)
        return -1;
    SharedAudio *shared = supervisor->shared = supervisor->helper.shared;
    shared->settings = supervisor->settings;
    shared->copy_playback = supervisor->copy_playback;
    memcpy(shared->preferred_rates, supervisor->preferred_rates, sizeof shared->preferred_rates);
    for (int i = 0; i < RINGS; i++)
        ring_init(shared_ring(shared, i), RING_CAPACITY);
    return helper_start(&supervisor->helper, AUDIO_HELPER, error);
}

static void begin_attempt(Supervisor *supervisor, double now)
{
    memset(supervisor->frames_seen, 0, sizeof supervisor->frames_seen);
    supervisor->age = supervisor->window = 0;
    Error error = {0};
    if (start_helper(supervisor, &error) < 0)
        supervisor_give_up(supervisor, now, error.message);
}

static void announce(Supervisor *supervisor)
{
    const Endpoint *in = &supervisor->shared->ends[CAPTURE],
                   *out = &supervisor->shared->ends[PLAYBACK];
    if (supervisor->starts++ == 0 || supervisor->problem_logged)
        log_note("audio is running: from \"%s\" (%d Hz, %d ch) to \"%s\" (%d Hz, %d ch)", in->name,
                 in->rate, in->channels, out->name, out->rate, out->channels);
    supervisor->running = true;
    supervisor->problem_logged = false;
    supervisor->problem = (Error){0};
    supervisor->window = 0;
}

/* A lost device does not always report an error, but its callbacks always stop. */
static const char *check_progress(Supervisor *supervisor)
{
    const char *problem = NULL;
    for (int i = 0; i < DIRECTIONS; i++) {
        const unsigned frames = supervisor->shared->ends[i].frames;
        if (frames == supervisor->frames_seen[i])
            problem = i == CAPTURE ? "the input device stopped" : "the output device stopped";
        supervisor->frames_seen[i] = frames;
    }
    return problem;
}

/* ALSA's null device calls back as fast as it can, which would take a whole core. */
static bool runs_away(const Supervisor *supervisor)
{
    for (int i = 0; i < DIRECTIONS && supervisor->shared->state == DRIVER_RUNNING; i++) {
        const Endpoint *end = &supervisor->shared->ends[i];
        if (end->frames > (2 * supervisor->age + STEADY_SECONDS) * end->rate)
            return true;
    }
    return false;
}

static const char *find_problem(Supervisor *supervisor, double pause, Error *cause)
{
    const SharedAudio *shared = supervisor->shared;
    const bool ended = child_has_ended(supervisor->helper.child);
    if (shared->state == DRIVER_FAILED)
        return shared->failure.message;
    if (ended)
        helper_explain_end(&supervisor->helper, AUDIO_HELPER, cause);
    if (error_is_set(cause))
        return cause->message;
    if (ended)
        return supervisor->running ? "the audio process ended"
                                   : "PortAudio crashed while opening the devices (is there any?)";
    if (runs_away(supervisor))
        return "a device does not keep time (is it a null device?)";
    if (!supervisor->running && shared->state == DRIVER_RUNNING && shared->ends[CAPTURE].frames &&
        shared->ends[PLAYBACK].frames)
        announce(supervisor);
    if (!supervisor->running)
        return supervisor->age > START_SECONDS ? "the audio devices do not answer" : NULL;
    if (supervisor->window < STALL_SECONDS)
        return NULL;
    const char *problem = check_progress(supervisor);
    supervisor->window = 0;
    /* If the daemon itself was suspended, the lack of progress proves nothing. */
    return pause < STALL_SECONDS ? problem : NULL;
}

void supervisor_poll(Supervisor *supervisor, double now)
{
    const double pause = now - supervisor->last_poll;
    supervisor->last_poll = now;
    if (!supervisor->shared) {
        if (now >= supervisor->next_attempt)
            begin_attempt(supervisor, now);
        return;
    }
    supervisor->age += pause;
    supervisor->window += pause;
    Error cause = {0};
    const char *problem = find_problem(supervisor, pause, &cause);
    if (problem)
        supervisor_give_up(supervisor, now, problem);
    else if (supervisor->running && supervisor->age > STEADY_SECONDS)
        supervisor->back_off = FIRST_BACK_OFF;
}
