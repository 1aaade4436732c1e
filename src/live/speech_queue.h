/* Carries synthesised speech from the voice's threads to the audio loop, one text at a time. */
#ifndef LIVE_SPEECH_QUEUE_H
#define LIVE_SPEECH_QUEUE_H

#include "src/formats/audio/writer.h"
#include "src/live/alerts.h"
#include "src/live/devices/devices.h"
#include "src/live/meters.h"

typedef struct SpeechQueue SpeechQueue;

/* Returns NULL when memory runs out. Release with free(). */
SpeechQueue *speech_queue_create(void);

/* These are for the audio loop, and never wait for a voice. */
void speech_queue_feed(SpeechQueue *queue, Chime *chime, Devices *devices, LevelMeter *meter);
/* For a queue that feeds no speaker. The first drops what was stopped, and counts what is left. */
size_t speech_queue_settle(SpeechQueue *queue);
size_t speech_queue_take(SpeechQueue *queue, float *samples, size_t count);
/* Drops the queued speech, and cancels every cue taken so far. */
void speech_queue_stop(SpeechQueue *queue);
/* Pauses or resumes playing, for barge-in. */
void speech_queue_hold(SpeechQueue *queue, bool held);
bool speech_queue_is_sounding(const SpeechQueue *queue);

/* A ticket to play one text. speech_queue_stop() cancels it, and so does the stopper `also`. */
typedef struct {
    SpeechQueue *queue;
    unsigned stops;
    Stopper also;
    Error *error;
    int rate; /* of its audio; at first SPOKEN_RATE */
} Cue;

Cue speech_queue_cue(SpeechQueue *queue, Stopper also, Error *error);
/* Usable as the callback of a Stopper. */
bool cue_is_cancelled(void *cue);
/*
 * The `open` callback of a SpeechRequest. It waits for earlier texts to end. Finishing the writer
 * waits until all its audio has been played; destroying the writer without that drops the rest.
 */
AudioWriter *cue_open_writer(void *cue, AudioFormat format);

#endif
