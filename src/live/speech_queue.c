#include "src/live/speech_queue.h"

#include <poll.h>
#include <stdlib.h>

#include "src/base/threads.h"
#include "src/base/turn.h"

enum { CAPACITY = 1 << 19, PIECE = 512 };

/* The ring's reader is the audio loop alone, so others ask it to discard what they wrote. */
struct Playback {
    AudioWriter writer; /* of whoever has the turn */
    Cue *cue;
    Turn turn;
    atomic_uint stops;
    atomic_uint playing_stops; /* as the cue has it */
    atomic_bool abandoned, sounding;
    bool held;
    Ring *ring;
};

static Playback *playback_of(AudioWriter *writer)
{
    return (Playback *)writer;
}

static int wait_a_moment(Cue *cue)
{
    poll(NULL, 0, STOP_CHECK_MS / 4);
    return check_stopper((Stopper){cue_is_cancelled, cue}, cue->error);
}

static int queue(AudioWriter *writer, const float *samples, size_t count)
{
    Playback *playback = playback_of(writer);
    while (ring_space(playback->ring) < count)
        if (wait_a_moment(playback->cue) < 0)
            return -1;
    ring_write(playback->ring, samples, count);
    return 0;
}

static int drain(AudioWriter *writer)
{
    Playback *playback = playback_of(writer);
    while (ring_count(playback->ring) > 0 || playback->sounding)
        if (wait_a_moment(playback->cue) < 0)
            return -1;
    return 0;
}

static void leave(AudioWriter *writer)
{
    playback_of(writer)->abandoned = true;
    turn_leave(&playback_of(writer)->turn);
}

Playback *playback_create(void)
{
    Playback *playback = malloc(sizeof *playback + ring_bytes(CAPACITY));
    if (playback)
        *playback = (Playback){.writer = {{SPOKEN_RATE, 1}, queue, drain, leave},
                               .turn = TURN_FREE,
                               .ring = ring_init(playback + 1, CAPACITY)};
    return playback;
}

void playback_destroy(Playback *playback)
{
    free(playback);
}

void playback_feed(Playback *playback, Devices *devices, LevelMeter *meter)
{
    /* Counted first, so that nothing of a newer cue is taken for a cancelled one. */
    const size_t queued = ring_count(playback->ring);
    const bool abandoned = playback->abandoned;
    if (abandoned || playback->playing_stops != playback->stops)
        ring_read(playback->ring, NULL, abandoned ? CAPACITY : queued);
    if (abandoned)
        playback->abandoned = false;
    playback->sounding = ring_count(playback->ring) > 0 || devices_are_speaking(devices);
    for (size_t wanted = playback->held ? 0 : devices_speech_wanted(devices), count = 1;
         wanted > 0 && count > 0; wanted -= count) {
        float samples[PIECE];
        count = ring_read(playback->ring, samples, wanted < PIECE ? wanted : PIECE);
        level_add(meter, samples, count);
        devices_speak(devices, samples, count);
    }
}

void playback_stop(Playback *playback)
{
    playback->stops++;
    playback->held = false;
}

void playback_hold(Playback *playback, bool held)
{
    playback->held = held;
}

bool playback_is_sounding(const Playback *playback)
{
    return playback->sounding;
}

Cue playback_cue(Playback *playback, Stopper also, Error *error)
{
    return (Cue){playback, playback->stops, also, error};
}

bool cue_is_cancelled(void *context)
{
    const Cue *cue = context;
    return cue->stops != cue->playback->stops || should_stop(cue->also);
}

AudioWriter *cue_open_writer(void *context, AudioFormat format)
{
    (void)format;
    Cue *cue = context;
    Playback *playback = cue->playback;
    if (turn_take(&playback->turn, (Stopper){cue_is_cancelled, cue}, cue->error) < 0)
        return NULL;
    while (playback->abandoned) {
        if (wait_a_moment(cue) < 0) {
            turn_leave(&playback->turn);
            return NULL;
        }
    }
    playback->cue = cue;
    playback->playing_stops = cue->stops;
    return &playback->writer;
}
