#include "src/daemon/reload.h"

#include <string.h>

static DeviceUse use_of_devices(const CodecLoop *loop)
{
    const Settings *settings = &loop->settings;
    if (settings->mode == MODE_SERVE)
        return (DeviceUse){0};
    if (settings->mode == MODE_ASSISTANT)
        return (DeviceUse){{SPEECH_RATE, SPEECH_RATE}, {SPOKEN_RATE, SPOKEN_RATE}, true};
    const int heard = speechcodec_model_get(loop->model, SPEECHCODEC_RATE),
              played = frame_player_rate(loop->player);
    return (DeviceUse){{heard, played},
                       {heard, played},
                       settings->mode == MODE_LINK && settings->link.cancel_echo};
}

/* What a change of settings needs that is new. Nothing running is touched until all of it exists.
 */
typedef struct {
    CodecLoop *loop;
    Devices *devices;
    Services *services;
    ControlServer *control;
    bool keep_loop, move_control;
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

static int prepare_services(Daemon *daemon, Change *change, const Settings *settings, Error *error)
{
    ServicePlan plan;
    if (services_plan(&plan, settings, error) < 0)
        return -1;
    if (daemon->services && services_follow(daemon->services, &plan))
        return 0;
    change->services =
        services_create(&plan, daemon->services ? daemon->tend : NULL, daemon, error);
    return change->services ? services_serve(change->services, daemon->services, error) : -1;
}

static int prepare(Daemon *daemon, Change *change, const Settings *settings, Error *error)
{
    const Settings *old = daemon->loop ? &daemon->loop->settings : NULL;
    change->loop = codec_loop_create(settings, &daemon->meters, error);
    if (!change->loop || prepare_services(daemon, change, settings, error) < 0)
        return -1;
    const DeviceUse use = use_of_devices(change->loop),
                    old_use = old ? use_of_devices(daemon->loop) : use;
    if (!old || memcmp(&old->audio, &settings->audio, sizeof old->audio) != 0 ||
        memcmp(&use, &old_use, sizeof use) != 0) {
        change->devices = devices_create(&settings->audio, use, daemon->hear, daemon);
        if (!change->devices)
            return FAIL_NO_MEMORY(error);
    }
    if ((!old || strcmp(old->control.socket, settings->control.socket) != 0) &&
        prepare_control(change, settings->control.socket, error) < 0)
        return -1;
    change->keep_loop = old && codec_loop_can_become(daemon->loop, change->loop);
    return change->keep_loop
               ? 0
               : move_socket(old ? daemon->loop->link : NULL, change->loop->link, error);
}

/* Leaves in `change` what is no longer needed. */
static void commit(Daemon *daemon, Change *change)
{
    const Change old = {daemon->loop,    daemon->devices, daemon->services,
                        daemon->control, false,           false};
    if (change->keep_loop) {
        daemon->loop->settings = change->loop->settings;
    } else {
        daemon->loop = change->loop;
        change->loop = old.loop;
    }
    if (change->devices) {
        daemon->devices = change->devices;
        change->devices = old.devices;
    }
    if (change->services) {
        daemon->services = change->services;
        change->services = old.services;
    }
    if (change->move_control) {
        daemon->control = change->control;
        change->control = daemon->retired ? old.control : NULL;
        daemon->retired = daemon->retired ? daemon->retired : old.control;
    }
    daemon->loop->devices = daemon->devices;
}

int daemon_apply(Daemon *daemon, const Settings *settings, Error *error)
{
    Change change = {0};
    const int result = prepare(daemon, &change, settings, error);
    if (result == 0)
        commit(daemon, &change);
    services_destroy(change.services);
    codec_loop_destroy(change.loop);
    devices_destroy(change.devices);
    control_close(change.control);
    return result;
}
