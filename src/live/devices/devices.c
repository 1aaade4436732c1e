#include "src/live/devices/devices.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/child.h"
#include "src/base/log.h"
#include "src/live/devices/echo.h"
#include "src/live/devices/pacer.h"
#include "src/live/devices/supervisor.h"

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
    supervisor_init(&devices->supervisor, settings, use.device_rates, use.cancel_echo);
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
    supervisor_stop(&devices->supervisor);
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

static int queue_playback(void *context, const float *samples, size_t count)
{
    ring_write(ring_of(context, PLAYBACK), samples, count);
    return 0;
}

static int queue_speech(void *context, const float *samples, size_t count)
{
    ring_write(ring_of(context, SPEECH_RING), samples, count);
    return 0;
}

static bool create_filters(Devices *devices)
{
    const int rate = devices->heard_rate, in_rate = endpoint(devices, CAPTURE)->rate,
              out_rate = endpoint(devices, PLAYBACK)->rate;
    Resampler **resamplers = devices->resamplers;
    resamplers[PLAYBACK] =
        resampler_create(devices->played_rate, out_rate, 1, queue_playback, devices);
    resamplers[SPEECH] = resampler_create(SPOKEN_RATE, out_rate, 1, queue_speech, devices);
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
static void count_hold_up(Devices *devices, double now)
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
    count_hold_up(devices, now);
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
                   pacer_splice(samples, count, pacing.change));
    count_dropouts(devices, ran_dry && devices->playing, "a frame came after the queue ran dry");
    devices->queued = queued + pacing.silence;
    devices->misses_seen = end->misses;
    devices->playing = true;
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
