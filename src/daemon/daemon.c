#include "src/daemon/daemon.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/words.h"
#include "src/daemon/mute_file.h"
#include "src/daemon/process.h"
#include "src/daemon/reload.h"
#include "src/daemon/say_job.h"
#include "src/formats/coded/frame_sink.h"
#include "src/live/microphone.h"

/* The reply to speechctl status. speechctl(1) describes its keys. */

static json_t *describe_device(const Endpoint *end, const char *wanted, const LevelMeter *level)
{
    return json_pack("{s:o, s:i, s:i, s:o}", "device", json_text(end ? end->name : wanted), "rate",
                     end ? end->rate : 0, "channels", end ? end->channels : 0, "level_db",
                     json_rounded(level->decibels, 0.1));
}

static json_t *describe_audio(const Live *live, const DeviceStatus *devices)
{
    const AudioSettings *settings = &live->settings.audio;
    const Endpoint *ends = devices->ends;
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:I}", "running", ends != NULL, "problem",
        json_text_or_null(devices->problem), "input",
        describe_device(ends ? &ends[CAPTURE] : NULL, settings->input, &live->meters->input),
        "output",
        describe_device(ends ? &ends[PLAYBACK] : NULL, settings->output, &live->meters->output),
        "restarts", (json_int_t)devices->restarts);
}

/* Mouth to ear, from a microphone like ours to our speaker, without the time on the network. */
static double total_delay(const Live *live, const DeviceStatus *devices)
{
    return (live->mode->codes ? codec_loop_delay(live->codec) : 0) + devices->delay +
           (live->mode->delay ? live->mode->delay(live) : 0);
}

/* What was said to the assistant is left out unless `with_words`. */
static json_t *status_report(const Live *live, bool muted, double uptime, bool with_words)
{
    const DeviceStatus devices = devices_status(live->devices);
    const SpeechcodecModel *model = live->codec->model;
    const Meters *meters = live->meters;
    const int codebooks = live->settings.codec.codebooks;
    json_t *status = json_pack(
        "{s:s, s:s, s:o, s:o, s:i, s:o, s:b, s:o, s:o, s:o, s:I, s:I, s:o}", "version",
        PACKAGE_VERSION, "mode", live->mode->name, "uptime_s", json_rounded(uptime, 1), "model",
        json_text(speechcodec_model_name(model)), "codebooks", codebooks, "bit_rate",
        json_rounded(codebooks * SPEECHCODEC_CODE_BITS / frame_seconds(model), 1), "muted", muted,
        "speech", json_rounded(meters->speech, 0.01), "delay_ms",
        json_rounded(1000 * total_delay(live, &devices), 1), "load",
        json_rounded(meters->load, 0.001), "dropouts", (json_int_t)devices.dropouts, "lost_frames",
        (json_int_t)meters->concealed_frames, "audio", describe_audio(live, &devices));
    for (const Mode *const *mode = modes; *mode; mode++)
        if ((*mode)->status)
            json_object_set_new(status, (*mode)->name,
                                *mode == live->mode ? (*mode)->status(live, with_words)
                                                    : json_null());
    return status;
}

/* A few words for systemd's status line. */
static const char *status_summary(const Live *live)
{
    const DeviceStatus devices = devices_status(live->devices);
    if (live->mode->device_use && !devices.ends)
        return devices.problem;
    return live->mode->summary ? live->mode->summary(live) : "running";
}

/* The main loop, and the other control commands. */

#define STATUS_SECONDS 0.25

/* The audio callbacks signal nothing, so their rings are polled this often. */
enum { BUSY_TICK_MS = 4, IDLE_TICK_MS = 50 };

typedef struct {
    Parts parts;
    Reloader reloader;
    Meters meters;
    Alerts alerts;
    Microphone microphone;
    atomic_bool muted;
    int volume, set_volume; /* now, and as the settings last had it */
    double started, status_posted;
    Error notified; /* the last status line that systemd was given */
} Daemon;

static atomic_bool *mute_switch(Daemon *daemon)
{
    const Live *live = &daemon->parts.live;
    return live->mode->mute_switch ? live->mode->mute_switch(live) : &daemon->muted;
}

static int hear(void *context, const float *samples, size_t count)
{
    Daemon *daemon = context;
    Live *live = &daemon->parts.live;
    const bool silenced = daemon->muted && !live->mode->mute_switch;
    level_add(&daemon->meters.input, samples, count);
    float piece[128];
    for (size_t start = 0, size; start < count; start += size) {
        size = count - start < COUNT_OF(piece) ? count - start : COUNT_OF(piece);
        memcpy(piece, samples + start, size * sizeof *piece);
        microphone_process(&daemon->microphone, live, piece, size, silenced);
        live->mode->hear(live, piece, size);
    }
    return 0;
}

/* A reload keeps the muting whatever the new mode, and the volume unless audio.volume changed. */
static void apply_controls(Daemon *daemon)
{
    const Live *live = &daemon->parts.live;
    if (daemon->muted)
        *mute_switch(daemon) = true;
    if (live->settings.audio.volume != daemon->set_volume)
        daemon->volume = daemon->set_volume = live->settings.audio.volume;
    devices_set_volume(live->devices, daemon->volume);
}

static void stop_speaking(const Live *live)
{
    speech_queue_stop(live->speech);
    speech_queue_stop(live->announcements);
    live->alerts->chime = (Chime){0};
}

static void poll_audio(Daemon *daemon, double now)
{
    Live *live = &daemon->parts.live;
    apply_controls(daemon);
    meters_update(live->meters, now);
    if (daemon->reloader.phase != RELOAD_CLOSING_DEVICES)
        devices_poll(live->devices, now);
    if (live->mode->poll)
        live->mode->poll(live, now);
    /* Without a speaker, queued speech is dropped rather than played late. */
    if (!devices_status(live->devices).ends)
        stop_speaking(live);
    speech_queue_settle(live->announcements);
    speech_queue_feed(live->speech, &live->alerts->chime, live->devices, &live->meters->output);
}

static json_t *report(Daemon *daemon, bool with_words)
{
    json_t *status = status_report(&daemon->parts.live, *mute_switch(daemon),
                                   clock_now() - daemon->started, with_words);
    json_object_set_new(json_object_get(status, "audio"), "volume", json_integer(daemon->volume));
    return status;
}

static void set_muted(Daemon *daemon, bool muted)
{
    Error error = {0};
    daemon->muted = *mute_switch(daemon) = muted;
    if (mute_file_set(&daemon->parts.live.settings, muted, &error) < 0)
        log_warning("a restart will not keep this %s: %s", muted ? "mute" : "unmute",
                    error.message);
}

static void set_volume(Daemon *daemon, const json_t *percent, Error *error)
{
    const double wanted = json_is_number(percent) ? json_number_value(percent) : -1;
    if (wanted >= 0 && wanted <= MOST_VOLUME)
        daemon->volume = (int)wanted;
    else
        error_describe(error, "the volume must be from 0 to %d percent", MOST_VOLUME);
}

static void ring(Live *live, Error *error)
{
    if (live->mode->ring)
        live->mode->ring(live, clock_now(), error);
    else
        error_describe(error, "only the mode link can ring, and the mode is %s", live->mode->name);
}

static json_t *handle_command(void *context, const ControlCommand *command, Error *error)
{
    Daemon *daemon = context;
    const char *name = command->name;
    log_debug("control: %.64s", name);
    if (strcmp(name, "status") == 0)
        return report(daemon, true);
    if (strcmp(name, "say") == 0)
        return start_say_job(&daemon->parts, command, error) < 0 ? NULL : json_null();
    if (strcmp(name, "reload") == 0)
        return reloader_request(&daemon->reloader, command->client, error) < 0 ? NULL : json_null();
    if (strcmp(name, "mute") == 0 || strcmp(name, "unmute") == 0)
        set_muted(daemon, strcmp(name, "mute") == 0);
    else if (strcmp(name, "volume") == 0)
        set_volume(daemon, json_object_get(command->request, "percent"), error);
    else if (strcmp(name, "ring") == 0)
        ring(&daemon->parts.live, error);
    else if (strcmp(name, "stop") == 0)
        stop_speaking(&daemon->parts.live);
    else
        error_describe(error, "unknown command %.64s", name);
    return error_is_set(error) ? NULL : json_object();
}

static void notify_state(Daemon *daemon)
{
    const char *state = status_summary(&daemon->parts.live);
    if (strcmp(state, daemon->notified.message) == 0)
        return;
    snprintf(daemon->notified.message, sizeof daemon->notified.message, "%s", state);
    Error printable = daemon->notified;
    make_printable(printable.message);
    notify("STATUS=%s", printable.message);
}

static void wait_for_work(const Daemon *daemon)
{
    const Live *live = &daemon->parts.live;
    const bool busy = devices_status(live->devices).ends || daemon->reloader.phase != RELOAD_IDLE;
    struct pollfd watched[CONTROL_DESCRIPTORS + 1];
    nfds_t count = control_watch(daemon->parts.control, watched);
    if (live->mode->descriptor)
        watched[count++] = (struct pollfd){live->mode->descriptor(live), POLLIN, 0};
    /* poll() fails at once if it is given more entries than the limit on descriptors. */
    if (poll(watched, count, busy ? BUSY_TICK_MS : IDLE_TICK_MS) < 0)
        poll(NULL, 0, BUSY_TICK_MS);
}

static void post_status(Daemon *daemon, double now)
{
    const Services *services = daemon->parts.services;
    if (!services->http || now < daemon->status_posted + STATUS_SECONDS)
        return;
    shared_models_post_status(services->models, report(daemon, false));
    daemon->status_posted = now;
}

static void serve(Daemon *daemon)
{
    const double watchdog_interval = notify_watchdog_interval();
    notify("READY=1");
    for (double watchdog_fed = clock_now(); !signals_want_stop(); wait_for_work(daemon)) {
        const double now = clock_now();
        poll_audio(daemon, now);
        post_status(daemon, now);
        control_serve(daemon->parts.control, now, handle_command, daemon);
        if (signals_take_reload())
            reloader_request(&daemon->reloader, -1, &(Error){0});
        reloader_poll(&daemon->reloader);
        notify_state(daemon);
        if (now - watchdog_fed >= watchdog_interval) {
            notify("WATCHDOG=1");
            watchdog_fed = now;
        }
    }
}

static void shut_down(Daemon *daemon)
{
    notify("STOPPING=1");
    const bool idle = reloader_finish(&daemon->reloader);
    if (idle) {
        parts_release(&daemon->parts, &(Parts){0});
    } else {
        control_unlink(daemon->parts.control);
        devices_destroy(daemon->parts.live.devices);
    }
    hooks_stop(&daemon->alerts.hooks);
    log_note("stopped");
    log_queue_stop();
    /* Exit handlers must not run while another thread is still loading. */
    if (!idle)
        _exit(EXIT_SUCCESS);
}

int daemon_check(const Settings *settings, Error *error)
{
    static const Parts none;
    Meters meters = {0};
    Parts parts = {.live = {.settings = *settings, .meters = &meters}};
    struct sockaddr_un address;
    const int result = socket_address(&address, settings->control.socket, error) < 0
                           ? -1
                           : parts_load(&parts, &none, error);
    parts_release(&parts, &none);
    return result;
}

int daemon_run(const Settings *settings, const SettingsOrigin *origin, Error *error)
{
    Daemon daemon = {.muted = settings->audio.start_muted || mute_file_exists(settings),
                     .started = clock_now(),
                     .reloader = {.origin = origin,
                                  .running = &daemon.parts,
                                  .meters = &daemon.meters,
                                  .alerts = &daemon.alerts,
                                  .hear = hear,
                                  .context = &daemon}};
    signals_install();
    if (log_queue_start(error) < 0)
        return -1;
    if (reloader_start(&daemon.reloader, settings, error) < 0) {
        log_queue_stop();
        return -1;
    }
    if (daemon.muted)
        log_note("the microphone is muted, until speechctl unmute");
    if (!signals_want_stop())
        serve(&daemon);
    shut_down(&daemon);
    return 0;
}
