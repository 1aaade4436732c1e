#include "src/live/speech_queue.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "src/base/threads.h"

enum { CAPACITY = 1 << 19, PIECE = 512 };

/* Only the audio loop may read the ring, so a writer sets `abandoned` to have its audio dropped. */
struct SpeechQueue {
    AudioWriter writer; /* lent to the thread that holds `access` */
    Cue *cue;
    FairLock access;
    atomic_uint stops;
    atomic_uint playing_stops; /* `stops` when the playing cue was taken */
    atomic_bool abandoned, sounding;
    bool held;
    Ring *ring;
};

static int wait_a_moment(Cue *cue)
{
    poll(NULL, 0, STOP_CHECK_MS / 4);
    return check_stopper((Stopper){cue_is_cancelled, cue}, cue->error);
}

static int enqueue(AudioWriter *writer, const float *samples, size_t count)
{
    SpeechQueue *queue = (SpeechQueue *)writer;
    while (ring_space(queue->ring) < count)
        if (wait_a_moment(queue->cue) < 0)
            return -1;
    ring_write(queue->ring, samples, count);
    return 0;
}

static int drain(AudioWriter *writer)
{
    SpeechQueue *queue = (SpeechQueue *)writer;
    while (ring_count(queue->ring) > 0 || queue->sounding)
        if (wait_a_moment(queue->cue) < 0)
            return -1;
    return 0;
}

static void leave(AudioWriter *writer)
{
    SpeechQueue *queue = (SpeechQueue *)writer;
    queue->abandoned = true;
    fair_lock_release(&queue->access);
}

SpeechQueue *speech_queue_create(void)
{
    SpeechQueue *queue = malloc(sizeof *queue + ring_bytes(CAPACITY));
    if (queue)
        *queue = (SpeechQueue){.writer = {{SPOKEN_RATE, 1}, enqueue, drain, leave},
                               .access = FAIR_LOCK_FREE,
                               .ring = ring_init(queue + 1, CAPACITY)};
    return queue;
}

size_t speech_queue_settle(SpeechQueue *queue)
{
    /* Count before testing for a stop, so that a newer cue's audio is not dropped with the old. */
    const size_t queued = ring_count(queue->ring);
    const bool abandoned = queue->abandoned;
    if (abandoned || queue->playing_stops != queue->stops)
        ring_read(queue->ring, NULL, abandoned ? CAPACITY : queued);
    if (abandoned)
        queue->abandoned = false;
    return ring_count(queue->ring);
}

size_t speech_queue_take(SpeechQueue *queue, float *samples, size_t count)
{
    return ring_read(queue->ring, samples, count);
}

void speech_queue_feed(SpeechQueue *queue, Chime *chime, Devices *devices, LevelMeter *meter)
{
    queue->sounding = speech_queue_settle(queue) > 0 || devices_are_speaking(devices);
    for (size_t wanted = queue->held ? 0 : devices_speech_wanted(devices), count = 1;
         wanted > 0 && count > 0; wanted -= count) {
        float samples[PIECE] = {0};
        const size_t piece = MIN(wanted, PIECE), spoken = speech_queue_take(queue, samples, piece),
                     chimed = chime_mix(chime, samples, piece);
        count = MAX(spoken, chimed);
        level_add(meter, samples, count);
        devices_speak(devices, samples, count);
    }
}

void speech_queue_stop(SpeechQueue *queue)
{
    queue->stops++;
    /* A paused voice is already silent, and barge-in may check that before the next feed. */
    if (queue->held)
        queue->sounding = false;
    queue->held = false;
}

void speech_queue_hold(SpeechQueue *queue, bool held)
{
    queue->held = held;
}

bool speech_queue_is_sounding(const SpeechQueue *queue)
{
    return queue->sounding;
}

Cue speech_queue_cue(SpeechQueue *queue, Stopper also, Error *error)
{
    return (Cue){queue, queue->stops, also, error, SPOKEN_RATE};
}

bool cue_is_cancelled(void *context)
{
    const Cue *cue = context;
    return cue->stops != cue->queue->stops || should_stop(cue->also);
}

AudioWriter *cue_open_writer(void *context, AudioFormat format)
{
    (void)format;
    Cue *cue = context;
    SpeechQueue *queue = cue->queue;
    if (fair_lock_take(&queue->access, (Stopper){cue_is_cancelled, cue}, cue->error) < 0)
        return NULL;
    while (queue->abandoned) {
        if (wait_a_moment(cue) < 0) {
            fair_lock_release(&queue->access);
            return NULL;
        }
    }
    queue->cue = cue;
    queue->writer.format.rate = cue->rate;
    queue->playing_stops = cue->stops;
    return &queue->writer;
}
