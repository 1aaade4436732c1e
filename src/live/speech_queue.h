/* Carries speech from the threads that make it to the audio loop, one text at a time. */
#ifndef LIVE_SPEECH_QUEUE_H
#define LIVE_SPEECH_QUEUE_H

#include "src/formats/audio/writer.h"
#include "src/live/devices/devices.h"
#include "src/live/meters.h"

typedef struct SpeechQueue SpeechQueue;

/* Returns NULL when memory runs out. */
SpeechQueue *speech_queue_create(void);
void speech_queue_destroy(SpeechQueue *queue);

/* These are for the audio loop, and never wait for a voice. */
void speech_queue_feed(SpeechQueue *queue, Devices *devices, LevelMeter *meter);
/* Also cancels every cue that has been given. */
void speech_queue_stop(SpeechQueue *queue);
void speech_queue_hold(SpeechQueue *queue, bool held);
bool speech_queue_is_sounding(const SpeechQueue *queue);

/* Leave to speak, until the next stop. */
typedef struct {
    SpeechQueue *queue;
    unsigned stops;
    Stopper also;
    Error *error;
} Cue;

Cue speech_queue_cue(SpeechQueue *queue, Stopper also, Error *error);
/* A Stopper's function. */
bool cue_is_cancelled(void *cue);
/*
 * A SpeechRequest's. It waits for the text before, and finishing the writer waits until all has
 * been played. Destroying it sooner silences the rest.
 */
AudioWriter *cue_open_writer(void *cue, AudioFormat format);

#endif
