/* A microphone and a speaker as mono streams at one rate, whatever happens to the real devices. */
#ifndef DEVICES_DEVICES_H
#define DEVICES_DEVICES_H

#include "dsp/resampler.h"
#include "src/settings/settings.h"

typedef struct Devices Devices;

/* `heard` gets finite samples. Returns NULL when memory runs out. */
Devices *devices_create(const AudioSettings *settings, int rate, SampleHandler heard, void *context);
void devices_destroy(Devices *devices);

/* Opens or reopens the devices as needed, and passes on what was heard. Never waits. */
void devices_poll(Devices *devices, double now);
/* The seconds after which devices_poll() is due again. */
double devices_poll_interval(const Devices *devices);

/* Queues a frame. `samples` has room for PACER_MAX_GROWTH more, and may be changed. */
void devices_play(Devices *devices, float *samples, int count);

/* Lists the devices on standard output. */
int devices_print(Error *error);

#endif
