/*
 * PortAudio runs in a helper program, because it can hang for ever when a sound server stops, and
 * can abort while listing devices. A process can always be killed. This is the memory the two
 * share.
 */
#ifndef LIVE_DEVICES_SHARED_H
#define LIVE_DEVICES_SHARED_H

#include <stdatomic.h>

#include "dsp/signal/ring.h"
#include "src/settings/settings.h"

#define AUDIO_HELPER "speechd-audio"

enum { CAPTURE, PLAYBACK, DIRECTIONS };
/* Each direction has a ring, mono at its device's rate. These two are at the output's rate. */
enum {
    SPEECH_RING = DIRECTIONS, /* the daemon's own speech, which is mixed into the output */
    COPY_RING,                /* what was played, gaps included: the echo canceller's reference */
    RINGS
};
enum { RING_CAPACITY = 1 << 18 };

typedef enum { DRIVER_STARTING, DRIVER_RUNNING, DRIVER_FAILED } DriverState;

typedef struct {
    /* Set before the state becomes DRIVER_RUNNING. */
    char name[256];
    int rate, channels;
    double latency; /* in seconds, as the device reports it */

    atomic_uint frames;
    atomic_uint faults; /* overruns or underruns that the device reported */
    atomic_uint misses; /* callbacks that found the ring full, or empty */
} Endpoint;

/* The rings follow it. It holds no pointers, since each process maps it at its own address. */
typedef struct {
    /* Set before the helper starts. */
    AudioSettings settings;
    int preferred_rates[DIRECTIONS];
    bool copy_playback;
    bool output_only;
    bool list_only; /* print the devices, and end */

    atomic_int state;
    atomic_bool stop;
    atomic_int volume;         /* in percent; at first that of the settings */
    atomic_bool paused, flush; /* for the playback ring; the driver clears `flush` when done */
    Error failure;
    Endpoint ends[DIRECTIONS];
} SharedAudio;

static inline size_t shared_audio_size(void)
{
    return sizeof(SharedAudio) + RINGS * ring_bytes(RING_CAPACITY);
}

static inline Ring *shared_ring(SharedAudio *shared, int index)
{
    return (Ring *)((char *)(shared + 1) + index * ring_bytes(RING_CAPACITY));
}

/* `shared` starts as zeros. */
static inline void shared_audio_init(SharedAudio *shared, const AudioSettings *settings)
{
    shared->settings = *settings;
    shared->volume = settings->volume;
    for (int i = 0; i < RINGS; i++)
        ring_init(shared_ring(shared, i), RING_CAPACITY);
}

#endif
