#include "src/devices/devices.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/devices/child.h"
#include "src/devices/pacer.h"
#include "src/devices/supervisor.h"

#define LIST_SECONDS 10.0
/* More than this in the capture ring is what a stall left, and too old to be worth hearing. */
#define STALE_SECONDS 0.25

enum { PIECE = 512 };

struct Devices {
    Supervisor supervisor;
    int rate;
    SampleHandler heard;
    void *context;
    unsigned start; /* the supervisor's start that the rest belongs to */
    Resampler *resamplers[DIRECTIONS];
    Pacer pacer;
    bool playing;
    unsigned misses_seen;
};

Devices *devices_create(const AudioSettings *settings, int rate, SampleHandler heard, void *context)
{
    Devices *devices = malloc(sizeof *devices);
    if (!devices)
        return NULL;
    *devices = (Devices){.rate = rate, .heard = heard, .context = context};
    supervisor_init(&devices->supervisor, settings, rate);
    return devices;
}

static void release_resamplers(Devices *devices)
{
    for (int i = 0; i < DIRECTIONS; i++) {
        resampler_destroy(devices->resamplers[i]);
        devices->resamplers[i] = NULL;
    }
}

void devices_destroy(Devices *devices)
{
    if (!devices)
        return;
    supervisor_stop(&devices->supervisor);
    release_resamplers(devices);
    free(devices);
}

static Endpoint *endpoint(const Devices *devices, int direction)
{
    return &devices->supervisor.shared->ends[direction];
}

static bool is_ready(const Devices *devices)
{
    return devices->supervisor.running && devices->start == devices->supervisor.starts;
}

static int queue_playback(void *context, const float *samples, size_t count)
{
    ring_write(endpoint(context, PLAYBACK)->ring, samples, count);
    return 0;
}

static void adopt_new_devices(Devices *devices)
{
    release_resamplers(devices);
    devices->resamplers[CAPTURE] = resampler_create(endpoint(devices, CAPTURE)->rate, devices->rate, devices->heard, devices->context);
    devices->resamplers[PLAYBACK] = resampler_create(devices->rate, endpoint(devices, PLAYBACK)->rate, queue_playback, devices);
    pacer_init(&devices->pacer, devices->rate, devices->supervisor.settings.margin_ms);
    devices->playing = false;
    if (devices->resamplers[CAPTURE] && devices->resamplers[PLAYBACK])
        devices->start = devices->supervisor.starts;
}

static void drain_capture(Devices *devices)
{
    Endpoint *end = endpoint(devices, CAPTURE);
    size_t left = ring_count(end->ring);
    if ((double)left > (STALE_SECONDS + end->latency) * end->rate)
        left -= ring_read(end->ring, NULL, left);
    for (size_t count; left > 0; left -= count) {
        float samples[PIECE];
        count = ring_read(end->ring, samples, left < PIECE ? left : PIECE);
        for (size_t i = 0; i < count; i++)
            samples[i] = isfinite(samples[i]) ? fminf(fmaxf(samples[i], -1), 1) : 0;
        resampler_push(devices->resamplers[CAPTURE], samples, count);
    }
}

void devices_poll(Devices *devices, double now)
{
    supervisor_poll(&devices->supervisor, now);
    if (devices->supervisor.running && !is_ready(devices))
        adopt_new_devices(devices);
    if (is_ready(devices))
        drain_capture(devices);
}

double devices_poll_interval(const Devices *devices)
{
    return devices->supervisor.running ? 0.004 : 0.05;
}

void devices_play(Devices *devices, float *samples, int count)
{
    if (!is_ready(devices))
        return;
    Endpoint *end = endpoint(devices, PLAYBACK);
    const int queued = (int)((int64_t)ring_count(end->ring) * devices->rate / end->rate);
    const bool starved = !devices->playing || end->misses != devices->misses_seen;
    const Pacing pacing = pacer_next(&devices->pacer, queued, starved, count);
    ring_write(end->ring, NULL, (size_t)pacing.silence * end->rate / devices->rate);
    resampler_push(devices->resamplers[PLAYBACK], samples, pacer_splice(samples, count, pacing.change));
    devices->misses_seen = end->misses;
    devices->playing = true;
}

int devices_print(Error *error)
{
    const pid_t child = child_start();
    if (child == 0)
        _exit(driver_print_devices() == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    if (child < 0 || !child_finish(child, LIST_SECONDS))
        return FAIL(error, "found no audio devices: there is no sound card, and no sound server answers");
    return 0;
}
