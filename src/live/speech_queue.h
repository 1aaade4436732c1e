/* Carries speech from the threads that make it to the audio loop, one text at a time. */
#ifndef LIVE_SPEECH_QUEUE_H
#define LIVE_SPEECH_QUEUE_H

#include "src/formats/audio/writer.h"
#include "src/live/devices/devices.h"
#include "src/live/meters.h"

typedef struct Playback Playback;

/* Returns NULL when memory runs out. */
Playback *playback_create(void);
void playback_destroy(Playback *playback);

/* These are for the audio loop, and never wait for a voice. */
void playback_feed(Playback *playback, Devices *devices, LevelMeter *meter);
/* Also cancels every cue that has been given. */
void playback_stop(Playback *playback);
void playback_hold(Playback *playback, bool held);
bool playback_is_sounding(const Playback *playback);

/* Leave to speak, until the next stop. */
typedef struct {
    Playback *playback;
    unsigned stops;
    Stopper also;
    Error *error;
} Cue;

Cue playback_cue(Playback *playback, Stopper also, Error *error);
/* A Stopper's function. */
bool cue_is_cancelled(void *cue);
/*
 * A SpeechRequest's. It waits for the text before, and finishing the writer waits until all has
 * been played. Destroying it sooner silences the rest.
 */
AudioWriter *cue_open_writer(void *cue, AudioFormat format);

#endif
