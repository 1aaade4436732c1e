#include "src/live/devices/devices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/splice.h"
#include "src/base/child.h"
#include "src/base/log.h"
#include "src/live/devices/echo.h"
#include "src/live/devices/pacer.h"

/* The supervisor restarts speechd-audio, with back-off, whenever audio stops flowing. */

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

#define FIRST_BACK_OFF 0.25
#define LAST_BACK_OFF 2.0
#define START_SECONDS 10.0 /* listing every card and server can be slow */
#define STALL_SECONDS 1.0
#define STEADY_SECONDS 5.0
#define STOP_SECONDS 0.3
#define LOG_SECONDS 10.0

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

/*
 * Ends this attempt and schedules the next. Each cause is logged once, and logging is rate-limited
 * for a flapping device.
 */
static void supervisor_give_up(Supervisor *supervisor, double now, const char *cause)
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
    shared_audio_init(shared, &supervisor->settings);
    shared->copy_playback = supervisor->copy_playback;
    memcpy(shared->preferred_rates, supervisor->preferred_rates, sizeof shared->preferred_rates);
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

static void mark_running(Supervisor *supervisor)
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
static bool runs_too_fast(const Supervisor *supervisor)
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
    if (runs_too_fast(supervisor))
        return "a device does not keep time (is it a null device?)";
    if (!supervisor->running && shared->state == DRIVER_RUNNING && shared->ends[CAPTURE].frames &&
        shared->ends[PLAYBACK].frames)
        mark_running(supervisor);
    if (!supervisor->running)
        return supervisor->age > START_SECONDS ? "the audio devices do not answer" : NULL;
    if (supervisor->window < STALL_SECONDS)
        return NULL;
    const char *problem = check_progress(supervisor);
    supervisor->window = 0;
    /* If the daemon itself was suspended, the lack of progress proves nothing. */
    return pause < STALL_SECONDS ? problem : NULL;
}

/* Never waits for a device. `shared` may be used while `running` is set. */
static void supervisor_poll(Supervisor *supervisor, double now)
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

/* The streams: resampling, echo cancellation and pacing between the rings and the caller. */

#define LIST_SECONDS 10.0
/* A longer backlog in the capture ring comes from a stall, and is dropped. */
#define STALE_SECONDS 0.25

enum { PIECE = 512, REFERENCE = DIRECTIONS, SPEECH, PATHS };

struct Devices {
    Supervisor supervisor;
    int heard_rate, played_rate;
    SampleHandler heard;
    void *context;
    unsigned start; /* the value of supervisor.starts that the state below was built for */
    Resampler *resamplers[PATHS];
    EchoCanceller *echo;
    Pacer pacer;
    bool playing;
    unsigned misses_seen, faults_seen, captured;
    double last_capture;
    int queued; /* the playback queue's length when the last frame came */
    int64_t dropouts;
};

Devices *devices_create(const AudioSettings *settings, DeviceUse use, SampleHandler heard,
                        void *context)
{
    Devices *devices = malloc(sizeof *devices);
    if (!devices)
        return NULL;
    *devices = (Devices){.heard_rate = use.rates[CAPTURE],
                         .played_rate = use.rates[PLAYBACK],
                         .heard = heard,
                         .context = context};
    devices->supervisor =
        (Supervisor){.settings = *settings,
                     .preferred_rates = {use.device_rates[CAPTURE], use.device_rates[PLAYBACK]},
                     .copy_playback = use.cancel_echo,
                     .back_off = FIRST_BACK_OFF,
                     .last_logged = -INFINITY};
    error_describe(&devices->supervisor.problem, "the devices are being opened");
    return devices;
}

static void release_filters(Devices *devices)
{
    for (int i = 0; i < PATHS; i++) {
        resampler_destroy(devices->resamplers[i]);
        devices->resamplers[i] = NULL;
    }
    echo_destroy(devices->echo);
    devices->echo = NULL;
}

void devices_destroy(Devices *devices)
{
    if (!devices)
        return;
    end_attempt(&devices->supervisor, devices->supervisor.running ? STOP_SECONDS : 0);
    release_filters(devices);
    free(devices);
}

static Endpoint *endpoint(const Devices *devices, int direction)
{
    return &devices->supervisor.shared->ends[direction];
}

static Ring *ring_of(const Devices *devices, int index)
{
    return shared_ring(devices->supervisor.shared, index);
}

static bool is_ready(const Devices *devices)
{
    return devices->supervisor.running && devices->start == devices->supervisor.starts;
}

static int queue_samples(void *ring, const float *samples, size_t count)
{
    ring_write(ring, samples, count);
    return 0;
}

static bool create_filters(Devices *devices)
{
    const int rate = devices->heard_rate, in_rate = endpoint(devices, CAPTURE)->rate,
              out_rate = endpoint(devices, PLAYBACK)->rate;
    Resampler **resamplers = devices->resamplers;
    resamplers[PLAYBACK] = resampler_create(devices->played_rate, out_rate, 1, queue_samples,
                                            ring_of(devices, PLAYBACK));
    resamplers[SPEECH] =
        resampler_create(SPOKEN_RATE, out_rate, 1, queue_samples, ring_of(devices, SPEECH_RING));
    if (!resamplers[SPEECH])
        return false;
    if (!devices->supervisor.copy_playback) {
        resamplers[CAPTURE] = resampler_create(in_rate, rate, 1, devices->heard, devices->context);
        return resamplers[CAPTURE] && resamplers[PLAYBACK];
    }
    devices->echo = echo_create(rate, devices->heard, devices->context);
    resamplers[CAPTURE] = resampler_create(in_rate, rate, 1, echo_heard, devices->echo);
    resamplers[REFERENCE] = resampler_create(out_rate, rate, 1, echo_played, devices->echo);
    return devices->echo && resamplers[CAPTURE] && resamplers[PLAYBACK] && resamplers[REFERENCE];
}

static void adopt_new_devices(Devices *devices, double now)
{
    release_filters(devices);
    pacer_init(&devices->pacer, devices->played_rate, devices->supervisor.settings.margin_ms);
    devices->playing = false;
    devices->faults_seen = 0;
    /* Drops what was captured during start-up, which would only add latency. */
    ring_read(ring_of(devices, CAPTURE), NULL, RING_CAPACITY);
    ring_read(ring_of(devices, COPY_RING), NULL, RING_CAPACITY);
    if (create_filters(devices))
        devices->start = devices->supervisor.starts;
    else
        supervisor_give_up(&devices->supervisor, now, "out of memory for the audio filters");
}

static void drain(Ring *ring, const Endpoint *end, Resampler *resampler)
{
    size_t left = ring_count(ring);
    if ((double)left > (STALE_SECONDS + end->latency) * end->rate)
        left -= ring_read(ring, NULL, left);
    for (size_t count; left > 0; left -= count) {
        float samples[PIECE];
        count = ring_read(ring, samples, left < PIECE ? left : PIECE);
        for (size_t i = 0; i < count; i++)
            samples[i] = isfinite(samples[i]) ? fminf(fmaxf(samples[i], -1), 1) : 0;
        resampler_push(resampler, samples, count);
    }
}

static void count_dropouts(Devices *devices, unsigned count, const char *cause)
{
    devices->dropouts += count;
    if (count > 0)
        log_debug("dropout: %s", cause);
}

/* Counts a stall of the audio process as a dropout, since devices do not always report it. */
static void count_stall(Devices *devices, double now)
{
    if (!is_ready(devices))
        return;
    const Endpoint *in = endpoint(devices, CAPTURE);
    if (in->frames == devices->captured)
        return;
    if (devices->playing && now - devices->last_capture > STALE_SECONDS + in->latency) {
        count_dropouts(devices, 1, "the microphone gave nothing for a while");
        devices->playing = false;
    }
    devices->captured = in->frames;
    devices->last_capture = now;
}

void devices_poll(Devices *devices, double now)
{
    if (devices->played_rate == 0)
        return;
    count_stall(devices, now);
    supervisor_poll(&devices->supervisor, now);
    if (devices->supervisor.running && !is_ready(devices))
        adopt_new_devices(devices, now);
    if (!is_ready(devices))
        return;
    const Endpoint *in = endpoint(devices, CAPTURE), *out = endpoint(devices, PLAYBACK);
    const unsigned faults = in->faults + out->faults;
    count_dropouts(devices, faults - devices->faults_seen,
                   "a device reported an overrun or underrun");
    devices->faults_seen = faults;
    if (devices->echo)
        drain(ring_of(devices, COPY_RING), out, devices->resamplers[REFERENCE]);
    drain(ring_of(devices, CAPTURE), in, devices->resamplers[CAPTURE]);
}

void devices_play(Devices *devices, float *samples, int count)
{
    if (!is_ready(devices) || count == 0)
        return;
    Endpoint *end = endpoint(devices, PLAYBACK);
    Ring *ring = ring_of(devices, PLAYBACK);
    const int queued = (int)((int64_t)ring_count(ring) * devices->played_rate / end->rate);
    const bool ran_dry = end->misses != devices->misses_seen;
    const Pacing pacing = pacer_next(&devices->pacer, queued, ran_dry || !devices->playing, count);
    ring_write(ring, NULL, (size_t)pacing.silence * end->rate / devices->played_rate);
    resampler_push(devices->resamplers[PLAYBACK], samples,
                   splice_samples(samples, count, pacing.change));
    count_dropouts(devices, ran_dry && devices->playing, "a frame came after the queue ran dry");
    devices->queued = queued + pacing.silence;
    devices->misses_seen = end->misses;
    devices->playing = true;
}

void devices_set_volume(Devices *devices, int percent)
{
    devices->supervisor.settings.volume = percent;
    if (devices->supervisor.shared)
        devices->supervisor.shared->volume = percent;
}

void devices_rest(Devices *devices)
{
    devices->playing = false;
}

static double speech_lead(const Devices *devices)
{
    return devices->supervisor.settings.margin_ms / 1000.0 + endpoint(devices, PLAYBACK)->latency;
}

double devices_round_trip(const Devices *devices)
{
    return is_ready(devices) ? speech_lead(devices) + endpoint(devices, PLAYBACK)->latency +
                                   endpoint(devices, CAPTURE)->latency
                             : 0;
}

size_t devices_speech_wanted(const Devices *devices)
{
    if (!is_ready(devices))
        return 0;
    const Endpoint *end = endpoint(devices, PLAYBACK);
    const double lack =
        speech_lead(devices) - (double)ring_count(ring_of(devices, SPEECH_RING)) / end->rate;
    return lack > 0 ? (size_t)(lack * SPOKEN_RATE) : 0;
}

void devices_speak(Devices *devices, const float *samples, size_t count)
{
    if (is_ready(devices))
        resampler_push(devices->resamplers[SPEECH], samples, count);
}

bool devices_are_speaking(const Devices *devices)
{
    return is_ready(devices) && ring_count(ring_of(devices, SPEECH_RING)) > 0;
}

DeviceStatus devices_status(const Devices *devices)
{
    const Supervisor *supervisor = &devices->supervisor;
    DeviceStatus status = {NULL, devices->played_rate ? supervisor->problem.message : "",
                           devices->dropouts, supervisor->starts - (supervisor->starts > 0), 0};
    if (supervisor->running) {
        status.ends = supervisor->shared->ends;
        status.delay = status.ends[CAPTURE].latency + status.ends[PLAYBACK].latency +
                       (double)devices->queued / devices->played_rate;
    }
    return status;
}

int devices_print(Error *error)
{
    Helper helper;
    if (helper_prepare(&helper, shared_audio_size(), error) < 0)
        return -1;
    ((SharedAudio *)helper.shared)->list_only = true;
    if (helper_start(&helper, AUDIO_HELPER, error) == 0) {
        if (child_ends_within(helper.child, LIST_SECONDS))
            helper_explain_end(&helper, AUDIO_HELPER, error);
        if (!child_finish(helper.child, 0))
            error_describe(
                error,
                "found no audio devices: there is no sound card, and no sound server answers");
    }
    helper_release(&helper);
    return error_is_set(error) ? -1 : 0;
}
