#include "src/daemon/daemon.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/words.h"
#include "src/daemon/process.h"
#include "src/daemon/reload.h"
#include "src/daemon/say_job.h"
#include "src/formats/coded/frame_sink.h"
#include "src/live/mode.h"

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
    atomic_bool muted;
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
    static const float silence[128];
    Daemon *daemon = context;
    Live *live = &daemon->parts.live;
    const bool silenced = daemon->muted && !live->mode->mute_switch;
    level_add(&daemon->meters.input, samples, count);
    for (size_t start = 0, piece = COUNT_OF(silence); start < count; start += piece)
        live->mode->hear(live, silenced ? silence : samples + start,
                         count - start < piece ? count - start : piece);
    return 0;
}

static void poll_audio(Daemon *daemon, double now)
{
    Live *live = &daemon->parts.live;
    meters_update(live->meters, now);
    if (daemon->reloader.phase != RELOAD_CLOSING_DEVICES)
        devices_poll(live->devices, now);
    if (live->mode->poll)
        live->mode->poll(live, now);
    /* Without a speaker, queued speech is dropped rather than played late. */
    if (!devices_status(live->devices).ends)
        speech_queue_stop(live->speech);
    speech_queue_feed(live->speech, live->devices, &live->meters->output);
}

static json_t *report(Daemon *daemon, bool with_words)
{
    return status_report(&daemon->parts.live, *mute_switch(daemon), clock_now() - daemon->started,
                         with_words);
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
        daemon->muted = *mute_switch(daemon) = strcmp(name, "mute") == 0;
    else if (strcmp(name, "stop") == 0)
        speech_queue_stop(daemon->parts.live.speech);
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
    Daemon daemon = {.started = clock_now(),
                     .reloader = {.origin = origin,
                                  .running = &daemon.parts,
                                  .meters = &daemon.meters,
                                  .hear = hear,
                                  .context = &daemon}};
    signals_install();
    if (log_queue_start(error) < 0)
        return -1;
    if (reloader_start(&daemon.reloader, settings, error) < 0) {
        log_queue_stop();
        return -1;
    }
    if (!signals_want_stop())
        serve(&daemon);
    shut_down(&daemon);
    return 0;
}
