#include "src/daemon/daemon.h"

#include <string.h>

#include "src/base/clock.h"
#include "src/control/server.h"
#include "src/daemon/notify.h"
#include "src/daemon/signals.h"
#include "src/daemon/status.h"

/* The audio callbacks wake nobody, so the rings are looked at this often. */
enum { BUSY_TICK_MS = 4, IDLE_TICK_MS = 50 };

typedef struct {
    const SettingsOrigin *origin;
    Chain *chain;
    Devices *devices;
    ControlServer *control;
    ControlServer *retired; /* replaced by a reload, but still to answer it */
    Meters meters;
    bool muted;
    double started;
    Error announced; /* the last status that systemd was given */
} Daemon;

static int hear(void *context, const float *samples, size_t count)
{
    static const float silence[128];
    Daemon *daemon = context;
    level_add(&daemon->meters.input, samples, count);
    for (size_t start = 0, piece = sizeof silence / sizeof *silence; start < count; start += piece)
        chain_hear(daemon->chain, daemon->muted ? silence : samples + start,
                   count - start < piece ? count - start : piece);
    return 0;
}

static bool cancels_echo(const Settings *settings)
{
    return settings->mode == MODE_LINK && settings->link.cancel_echo;
}

/* What a change of settings needs that is new. Nothing running is touched until all of it exists.
 */
typedef struct {
    Chain *chain;
    Devices *devices;
    ControlServer *control;
    bool keep_chain, move_control;
} Change;

/* Without a socket of their choosing, a second daemon can still run, though not be controlled. */
static int prepare_control(Change *change, const char *path, Error *error)
{
    Error problem = {0};
    change->move_control = true;
    change->control = control_open(path, &problem);
    if (!change->control && *path)
        return FAIL(error, "%s", problem.message);
    if (!change->control)
        log_warning("going on without a control socket: %s", problem.message);
    return 0;
}

/* The new link may want the old one's port, so that is let go first, and taken back on failure. */
static int move_socket(Link *from, Link *to, Error *error)
{
    if (from)
        link_unbind(from);
    if (!to || link_bind(to, error) == 0)
        return 0;
    if (from)
        link_bind(from, error);
    return -1;
}

static int prepare(Daemon *daemon, Change *change, const Settings *settings, Error *error)
{
    const Settings *old = daemon->chain ? &daemon->chain->settings : NULL;
    change->chain = chain_create(settings, &daemon->meters, error);
    if (!change->chain)
        return -1;
    const int rate = speechcodec_model_get(change->chain->model, SPEECHCODEC_RATE);
    if (!old || memcmp(&old->audio, &settings->audio, sizeof old->audio) != 0 ||
        cancels_echo(old) != cancels_echo(settings) ||
        rate != speechcodec_model_get(daemon->chain->model, SPEECHCODEC_RATE)) {
        change->devices =
            devices_create(&settings->audio, cancels_echo(settings), rate, hear, daemon);
        if (!change->devices)
            return FAIL_NO_MEMORY(error);
    }
    if ((!old || strcmp(old->control.socket, settings->control.socket) != 0) &&
        prepare_control(change, settings->control.socket, error) < 0)
        return -1;
    change->keep_chain = old && chain_can_become(daemon->chain, change->chain);
    return change->keep_chain
               ? 0
               : move_socket(old ? daemon->chain->link : NULL, change->chain->link, error);
}

/* Leaves in `change` what is no longer needed. */
static void commit(Daemon *daemon, Change *change)
{
    const Change old = {daemon->chain, daemon->devices, daemon->control, false, false};
    if (change->keep_chain) {
        daemon->chain->settings = change->chain->settings;
    } else {
        daemon->chain = change->chain;
        change->chain = old.chain;
    }
    if (change->devices) {
        daemon->devices = change->devices;
        change->devices = old.devices;
    }
    if (change->move_control) {
        daemon->control = change->control;
        change->control = daemon->retired ? old.control : NULL;
        daemon->retired = daemon->retired ? daemon->retired : old.control;
    }
    daemon->chain->devices = daemon->devices;
}

static int apply(Daemon *daemon, const Settings *settings, Error *error)
{
    Change change = {0};
    const int result = prepare(daemon, &change, settings, error);
    if (result == 0)
        commit(daemon, &change);
    chain_destroy(change.chain);
    devices_destroy(change.devices);
    control_close(change.control);
    return result;
}

static int reload(Daemon *daemon, Error *error)
{
    notify("RELOADING=1\nMONOTONIC_USEC=%.0f", 1e6 * clock_now());
    Settings settings;
    Error cause = {0};
    const int result = settings_load(&settings, daemon->origin, &cause) < 0
                           ? -1
                           : apply(daemon, &settings, &cause);
    notify("READY=1");
    if (result == 0) {
        log_note("reloaded the settings");
        return 0;
    }
    error_describe(error, "reload refused, so the old settings stay: %s", cause.message);
    log_error("%s", error->message);
    return -1;
}

static json_t *obey(void *context, const char *command, Error *error)
{
    Daemon *daemon = context;
    if (strcmp(command, "status") == 0)
        return status_report(daemon->chain, daemon->muted, clock_now() - daemon->started);
    if (strcmp(command, "mute") == 0 || strcmp(command, "unmute") == 0)
        daemon->muted = strcmp(command, "mute") == 0;
    else if (strcmp(command, "reload") == 0)
        reload(daemon, error);
    else
        error_describe(error, "unknown command %.64s", command);
    return error_is_set(error) ? NULL : json_object();
}

static void announce_state(Daemon *daemon)
{
    const DeviceStatus devices = devices_status(daemon->devices);
    const Link *link = daemon->chain->link;
    const char *state = !devices.ends     ? devices.problem
                        : !link           ? "running"
                        : link->connected ? "in a call"
                                          : "waiting for the peer";
    if (strcmp(state, daemon->announced.message) == 0)
        return;
    snprintf(daemon->announced.message, sizeof daemon->announced.message, "%s", state);
    Error printable = daemon->announced;
    make_printable(printable.message);
    notify("STATUS=%s", printable.message);
}

static void wait_for_work(const Daemon *daemon)
{
    struct pollfd watched[CONTROL_DESCRIPTORS + 1];
    control_watch(daemon->control, watched);
    watched[CONTROL_DESCRIPTORS] =
        (struct pollfd){daemon->chain->link ? daemon->chain->link->socket : -1, POLLIN, 0};
    poll(watched, CONTROL_DESCRIPTORS + 1,
         devices_status(daemon->devices).ends ? BUSY_TICK_MS : IDLE_TICK_MS);
}

static void serve(Daemon *daemon)
{
    const double watchdog_interval = notify_watchdog_interval();
    notify("READY=1");
    for (double watchdog_fed = clock_now(); !signals_want_stop(); wait_for_work(daemon)) {
        const double now = clock_now();
        meters_update(&daemon->meters, now);
        devices_poll(daemon->devices, now);
        chain_poll(daemon->chain, now);
        control_serve(daemon->control, now, obey, daemon);
        if (signals_take_reload())
            reload(daemon, &(Error){0});
        control_close(daemon->retired);
        daemon->retired = NULL;
        announce_state(daemon);
        if (now - watchdog_fed >= watchdog_interval) {
            notify("WATCHDOG=1");
            watchdog_fed = now;
        }
    }
    notify("STOPPING=1");
}

int daemon_check(const Settings *settings, Error *error)
{
    Meters meters = {0};
    struct sockaddr_un address;
    Chain *chain = chain_create(settings, &meters, error);
    const int result = chain ? socket_address(&address, settings->control.socket, error) : -1;
    chain_destroy(chain);
    return result;
}

int daemon_run(const Settings *settings, const SettingsOrigin *origin, Error *error)
{
    Daemon daemon = {.origin = origin, .started = clock_now()};
    signals_install();
    if (apply(&daemon, settings, error) < 0)
        return -1;
    serve(&daemon);
    control_close(daemon.control);
    devices_destroy(daemon.devices);
    chain_destroy(daemon.chain);
    log_note("stopped");
    return 0;
}
