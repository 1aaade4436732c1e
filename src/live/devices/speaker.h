/* An output device for playing a recording. Unlike devices.h, its calls may block. */
#ifndef LIVE_DEVICES_SPEAKER_H
#define LIVE_DEVICES_SPEAKER_H

#include "src/base/child.h"
#include "src/live/devices/shared.h"

/* Starts as zeros. Call speaker_close() even if opening fails. */
typedef struct {
    Helper helper;
    SharedAudio *shared;
    Error *error;
    int rate;
    unsigned frames_seen;
    int idle_waits;
} Speaker;

int speaker_open(Speaker *speaker, const AudioSettings *settings, Error *error);
void speaker_close(Speaker *speaker);

/* Mono at `rate`. Half a second always fits. */
void speaker_queue(Speaker *speaker, const float *samples, size_t count);
double speaker_queued_seconds(const Speaker *speaker);
void speaker_pause(Speaker *speaker, bool paused);
/* Waits briefly. This and speaker_flush() fail if the device has stopped. */
int speaker_wait(Speaker *speaker);
/* Drops all that is queued. */
int speaker_flush(Speaker *speaker);

#endif
