#include "src/live/devices/speaker.h"

#include <poll.h>

#include "src/base/child.h"

/* The timeout counts waits instead of clock time, so that suspending the process cannot trip it. */
enum { WAIT_MS = 20, PATIENCE_SECONDS = 10, PREFERRED_RATE = 48000 };

static Ring *queue_of(const Speaker *speaker)
{
    return shared_ring(speaker->shared, PLAYBACK);
}

int speaker_wait(Speaker *speaker)
{
    const SharedAudio *shared = speaker->shared;
    poll(NULL, 0, WAIT_MS);
    const bool ended = child_ends_within(speaker->helper.child, 0);
    if (shared->state == DRIVER_FAILED)
        return FAIL(speaker->error, "%s", shared->failure.message);
    if (ended) {
        helper_explain_end(&speaker->helper, AUDIO_HELPER, speaker->error);
        return FAIL(speaker->error, "the audio process ended");
    }
    const unsigned frames = shared->ends[PLAYBACK].frames;
    speaker->idle_waits = frames == speaker->frames_seen ? speaker->idle_waits + 1 : 0;
    speaker->frames_seen = frames;
    return speaker->idle_waits * WAIT_MS > PATIENCE_SECONDS * 1000
               ? FAIL(speaker->error, "the output device took no audio for %d s", PATIENCE_SECONDS)
               : 0;
}

int speaker_open(Speaker *speaker, const AudioSettings *settings, Error *error)
{
    speaker->error = error;
    if (helper_prepare(&speaker->helper, shared_audio_size(), error) < 0)
        return -1;
    SharedAudio *shared = speaker->shared = speaker->helper.shared;
    shared->settings = *settings;
    shared->preferred_rates[PLAYBACK] = PREFERRED_RATE;
    shared->output_only = true;
    for (int i = 0; i < RINGS; i++)
        ring_init(shared_ring(shared, i), RING_CAPACITY);
    if (helper_start(&speaker->helper, AUDIO_HELPER, error) < 0)
        return -1;
    while (shared->state != DRIVER_RUNNING)
        if (speaker_wait(speaker) < 0)
            return -1;
    speaker->rate = shared->ends[PLAYBACK].rate;
    return 0;
}

void speaker_close(Speaker *speaker)
{
    if (speaker->helper.child > 0) {
        speaker->shared->stop = true;
        child_finish(speaker->helper.child, 1);
    }
    helper_release(&speaker->helper);
}

void speaker_queue(Speaker *speaker, const float *samples, size_t count)
{
    ring_write(queue_of(speaker), samples, count);
}

double speaker_queued_seconds(const Speaker *speaker)
{
    return (double)ring_count(queue_of(speaker)) / speaker->rate;
}

void speaker_pause(Speaker *speaker, bool paused)
{
    speaker->shared->paused = paused;
}

int speaker_flush(Speaker *speaker)
{
    speaker->shared->flush = true;
    while (speaker->shared->flush)
        if (speaker_wait(speaker) < 0)
            return -1;
    return 0;
}
