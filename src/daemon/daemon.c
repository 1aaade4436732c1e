#include "src/daemon/daemon.h"

#include <string.h>

#include "src/base/clock.h"
#include "src/daemon/notify.h"
#include "src/daemon/reload.h"
#include "src/daemon/say.h"
#include "src/daemon/signals.h"
#include "src/daemon/status.h"

#define STATUS_SECONDS 0.25

/* The audio callbacks wake nobody, so the rings are looked at this often. */
enum { BUSY_TICK_MS = 4, IDLE_TICK_MS = 50 };

static void pass_on(Daemon *daemon, const float *samples, size_t count)
{
    Assistant *assistant = daemon->services->assistant;
    codec_loop_hear(daemon->loop, samples, count);
    if (!assistant)
        return;
    assistant_hear(assistant, samples, count, devices_round_trip(daemon->devices));
    daemon->meters.speech = assistant_speech(assistant);
}

static int hear(void *context, const float *samples, size_t count)
{
    static const float silence[128];
    Daemon *daemon = context;
    level_add(&daemon->meters.input, samples, count);
    for (size_t start = 0, piece = sizeof silence / sizeof *silence; start < count; start += piece)
        pass_on(daemon, daemon->muted ? silence : samples + start,
                count - start < piece ? count - start : piece);
    return 0;
}

/* Speech that cannot be played now would only be stale later. */
static void tend_audio(Daemon *daemon, double now)
{
    meters_update(&daemon->meters, now);
    devices_poll(daemon->devices, now);
    codec_loop_poll(daemon->loop, now);
    if (!devices_status(daemon->devices).ends)
        speech_queue_stop(daemon->services->speech);
    speech_queue_feed(daemon->services->speech, daemon->devices, &daemon->meters.output);
}

static void tend_while_loading(void *daemon)
{
    tend_audio(daemon, clock_now());
    poll(NULL, 0, BUSY_TICK_MS);
}

static int reload(Daemon *daemon, Error *error)
{
    notify("RELOADING=1\nMONOTONIC_USEC=%.0f", 1e6 * clock_now());
    Settings settings;
    Error cause = {0};
    const int result = settings_load(&settings, daemon->origin, &cause) < 0
                           ? -1
                           : daemon_apply(daemon, &settings, &cause);
    notify("READY=1");
    if (result == 0) {
        log_note("reloaded the settings");
        return 0;
    }
    error_describe(error, "reload refused, so the old settings stay: %s", cause.message);
    log_error("%s", error->message);
    return -1;
}

static json_t *report(const Daemon *daemon, bool with_words)
{
    Assistant *assistant = daemon->services->assistant;
    json_t *status = status_report(daemon->loop, daemon->muted, clock_now() - daemon->started);
    json_object_set_new(status, "assistant",
                        assistant ? assistant_status(assistant, with_words) : json_null());
    return status;
}

static int start_saying(Daemon *daemon, const ControlCommand *command, Error *error)
{
    Services *services = daemon->services;
    const DeviceStatus devices = devices_status(daemon->devices);
    if (!devices.ends && !json_is_true(json_object_get(command->request, "wav")))
        return FAIL(error, "there is no speaker, since %s; say --wav gives the audio",
                    *devices.problem ? devices.problem : "the mode is serve");
    return announce(&services->announcers, services->models, services->speech, command->request,
                    command->client, error);
}

static json_t *obey(void *context, const ControlCommand *command, Error *error)
{
    Daemon *daemon = context;
    const char *name = command->name;
    if (strcmp(name, "status") == 0)
        return report(daemon, true);
    if (strcmp(name, "say") == 0)
        return start_saying(daemon, command, error) < 0 ? NULL : json_null();
    if (strcmp(name, "mute") == 0 || strcmp(name, "unmute") == 0)
        daemon->muted = strcmp(name, "mute") == 0;
    else if (strcmp(name, "stop") == 0)
        speech_queue_stop(daemon->services->speech);
    else if (strcmp(name, "reload") == 0)
        reload(daemon, error);
    else
        error_describe(error, "unknown command %.64s", name);
    return error_is_set(error) ? NULL : json_object();
}

static void announce_state(Daemon *daemon)
{
    const DeviceStatus devices = devices_status(daemon->devices);
    const Link *link = daemon->loop->link;
    const char *state = daemon->loop->settings.mode == MODE_SERVE ? "serving"
                        : !devices.ends                           ? devices.problem
                        : !link                                   ? "running"
                        : link->connected                         ? "in a call"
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
        (struct pollfd){daemon->loop->link ? daemon->loop->link->socket : -1, POLLIN, 0};
    poll(watched, CONTROL_DESCRIPTORS + 1,
         devices_status(daemon->devices).ends ? BUSY_TICK_MS : IDLE_TICK_MS);
}

static void post_status(Daemon *daemon, double now)
{
    if (!daemon->services->http || now < daemon->status_posted + STATUS_SECONDS)
        return;
    shared_models_post_status(daemon->services->models, report(daemon, false));
    daemon->status_posted = now;
}

static void serve(Daemon *daemon)
{
    const double watchdog_interval = notify_watchdog_interval();
    notify("READY=1");
    for (double watchdog_fed = clock_now(); !signals_want_stop(); wait_for_work(daemon)) {
        const double now = clock_now();
        tend_audio(daemon, now);
        post_status(daemon, now);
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
    CodecLoop *loop = codec_loop_create(settings, &meters, error);
    ServicePlan plan;
    if (loop && socket_address(&address, settings->control.socket, error) == 0 &&
        services_plan(&plan, settings, error) == 0)
        services_destroy(services_create(&plan, NULL, NULL, error));
    codec_loop_destroy(loop);
    return error_is_set(error) ? -1 : 0;
}

int daemon_run(const Settings *settings, const SettingsOrigin *origin, Error *error)
{
    Daemon daemon = {
        .origin = origin, .hear = hear, .tend = tend_while_loading, .started = clock_now()};
    signals_install();
    if (daemon_apply(&daemon, settings, error) < 0)
        return -1;
    serve(&daemon);
    control_close(daemon.control);
    devices_destroy(daemon.devices);
    services_destroy(daemon.services);
    codec_loop_destroy(daemon.loop);
    log_note("stopped");
    return 0;
}
