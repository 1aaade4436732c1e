/*
 * PortAudio runs in a child process, because it can hang for ever when a sound server stops, and
 * can abort while listing devices. A process can always be killed. This is the memory the two
 * share.
 */
#ifndef LIVE_DEVICES_SHARED_H
#define LIVE_DEVICES_SHARED_H

#include <stdatomic.h>

#include "dsp/signal/ring.h"
#include "src/settings/settings.h"

enum { CAPTURE, PLAYBACK, DIRECTIONS };
enum { RING_CAPACITY = 1 << 18 };

typedef enum { DRIVER_STARTING, DRIVER_RUNNING, DRIVER_FAILED } DriverState;

typedef struct {
    /* Set before the state becomes DRIVER_RUNNING. */
    char name[256];
    int rate, channels;
    double latency; /* in seconds, as the device reports it */

    Ring *ring;   /* mono, at `rate` */
    Ring *speech; /* the daemon's own, which is added to what is played */
    Ring *copy;   /* of what was played, gaps included, for echo cancelling */
    atomic_uint frames;
    atomic_uint faults; /* overruns or underruns that the device reported */
    atomic_uint misses; /* callbacks that found the ring full, or empty */
} Endpoint;

typedef struct {
    atomic_int state;
    atomic_bool stop;
    Error failure;
    Endpoint ends[DIRECTIONS];
} SharedAudio;

/* The child's two jobs, in driver.c. */
void driver_run(SharedAudio *shared, const AudioSettings *settings,
                const int preferred_rates[DIRECTIONS]);
int driver_print_devices(void);
/* Comes before driver_print_devices(). It touches no device, so the parent may call it. */
int driver_load(Error *error);

#endif
