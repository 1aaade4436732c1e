/* A microphone and a speaker as mono streams at set rates, whatever happens to the real devices. */
#ifndef LIVE_DEVICES_DEVICES_H
#define LIVE_DEVICES_DEVICES_H

#include "dsp/signal/resampler.h"
#include "src/live/devices/shared.h"

typedef struct Devices Devices;

enum { SPOKEN_RATE = 48000 };

typedef struct {
    int rates[DIRECTIONS]; /* the capture and playback rates for the caller; 0 opens no device */
    int device_rates[DIRECTIONS]; /* the rates to ask the devices for first */
    int cancel_echo;
} DeviceUse;

/* `heard` gets finite samples. Returns NULL when memory runs out. */
Devices *devices_create(const AudioSettings *settings, DeviceUse use, SampleHandler heard,
                        void *context);
void devices_destroy(Devices *devices);

/* Opens or reopens the devices as needed, and passes on what was heard. Never waits. */
void devices_poll(Devices *devices, double now);

/* Queues up to a frame. `samples` has room for PACER_MAX_GROWTH more, and may be changed. */
void devices_play(Devices *devices, float *samples, int count);
void devices_set_volume(Devices *devices, int percent);
/* Marks a deliberate gap in playback, so that it does not count as a dropout. */
void devices_rest(Devices *devices);

/*
 * The daemon's own voice, mixed into the playback. It is mono at SPOKEN_RATE. Give it only as many
 * samples as are wanted, so that barge-in can stop it quickly.
 */
size_t devices_speech_wanted(const Devices *devices);
void devices_speak(Devices *devices, const float *samples, size_t count);
bool devices_are_speaking(const Devices *devices);
/* The time in seconds from devices_speak() until its echo has been captured. */
double devices_round_trip(const Devices *devices);

typedef struct {
    const Endpoint *ends; /* NULL while audio does not flow; valid until the next poll */
    const char *problem;
    int64_t dropouts, restarts;
    double delay; /* in the devices' buffers and ours, in seconds */
} DeviceStatus;

DeviceStatus devices_status(const Devices *devices);

/* Lists the devices on standard output. */
int devices_print(Error *error);

#endif
