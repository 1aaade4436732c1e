/* A half-duplex radio station: push-to-talk, a transmitter and a receiver on one TNC. */
#ifndef LIVE_RADIO_STATION_H
#define LIVE_RADIO_STATION_H

#include <jansson.h>
#include <stdatomic.h>

#include "src/formats/radio/unpacker.h"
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
    Error misfit; /* why the packets are not what the settings ask for */
    atomic_bool muted;
    Tnc tnc;
    Ptt ptt;
    Transmitter transmitter;
    Unpacker unpacker;
    Receiver receiver;
    Problem problem;
    AirMeter air_sent, air_heard;
    int64_t rejected, foreign;
    double now, last_frame, last_noted;
    double busy_until, held_until; /* another station has the channel; parity may yet come */
    bool on_air, deferring;
} Station;

/* Reads the key and resolves the TNC's host name, but opens nothing. */
int station_init(Station *station, const Settings *settings, const SpeechcodecModel *model,
                 Error *error);
void station_release(Station *station);

/* Where the daemon's own voice goes. */
typedef enum { VOICE_SILENT, VOICE_ON_SPEAKER, VOICE_ON_AIR } OwnVoice;

/* Takes all of a frame's codes. */
void station_hear(Station *station, const SpeechcodecFrame *frame, OwnVoice voice, double now);
/* Moves packets to and from the TNC. Received frames are then in `receiver`. */
void station_poll(Station *station, double now);
/* Takes the data of one KISS frame, as of the latest poll. */
void station_receive(void *station, Bytes data);

json_t *station_status(const Station *station);

#endif
