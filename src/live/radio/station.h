/* A half-duplex radio station: push-to-talk, a transmitter and a receiver on one TNC. */
#ifndef LIVE_RADIO_STATION_H
#define LIVE_RADIO_STATION_H

#include <jansson.h>
#include <stdatomic.h>

#include "src/live/problem.h"
#include "src/live/radio/receiver.h"
#include "src/live/radio/tnc.h"
#include "src/live/radio/transmitter.h"

/* The duty cycle, as an exponential moving average. */
typedef struct {
    double share, updated;
} AirMeter;

typedef struct {
    RadioChannel channel;
    PacketShape shape;
    Error misfit; /* why `shape` is not what the settings ask for */
    atomic_bool muted;
    Tnc tnc;
    Ptt ptt;
    Transmitter transmitter;
    Receiver receiver;
    Problem problem;
    AirMeter air_sent, air_heard;
    int64_t rejected, foreign;
    double now, last_frame, last_noted;
} Station;

/* Reads the key and resolves the TNC's host name, but opens nothing. */
int station_init(Station *station, const Settings *settings, const SpeechcodecModel *model,
                 Error *error);

/* Takes all of a frame's codes. `speaking` is whether the daemon's own voice is playing. */
void station_hear(Station *station, const SpeechcodecFrame *frame, bool speaking, double now);
/* Moves packets to and from the TNC. Received frames are then in `receiver`. */
void station_poll(Station *station, double now);
/* Takes the data of one KISS frame, as of the latest poll. */
void station_receive(void *station, Bytes data);

json_t *station_status(const Station *station);

#endif
