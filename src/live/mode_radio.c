/* mode = "radio": half-duplex voice through a KISS TNC. */
#include <stdlib.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/live/mode.h"
#include "src/live/radio/station.h"

static bool can_carry_on(const Station *fresh, const Live *live, const Live *running)
{
    const Station *old = running->state;
    return memcmp(&live->settings.radio, &running->settings.radio, sizeof(RadioSettings)) == 0 &&
           live->codec == running->codec &&
           live->settings.codec.codebooks == running->settings.codec.codebooks &&
           fresh->ptt.tail_frames == old->ptt.tail_frames &&
           address_equal(&fresh->tnc.address, &old->tnc.address) &&
           memcmp(fresh->channel.key, old->channel.key, KEY_SIZE) == 0;
}

static int create(Live *live, const Live *running, Error *error)
{
    Station *station = live->state = malloc(sizeof *station);
    if (!station)
        return FAIL_NO_MEMORY(error);
    if (station_init(station, &live->settings, live->codec->model, error) < 0)
        return -1;
    const Station *old = running ? running->state : NULL;
    if (old && can_carry_on(station, live, running)) {
        free(station);
        live->state = running->state;
        return 0;
    }
    if (old && old->ptt.vox && old->muted)
        station->muted = true;
    if (error_is_set(&station->misfit))
        log_warning("radio: %s", station->misfit.message);
    if (station->channel.keyed && *station->channel.callsign.text)
        log_warning("radio: radio.key_file encrypts, which amateur rules mostly forbid");
    return 0;
}

static void destroy(void *state)
{
    tnc_close(&((Station *)state)->tnc);
    free(state);
}

static void send_frame(void *context, const SpeechcodecFrame *frame)
{
    Live *live = context;
    live->meters->speech = frame->activity;
    station_hear(live->state, frame, speech_queue_is_sounding(live->speech), clock_now());
}

static void hear(Live *live, const float *samples, size_t count)
{
    codec_loop_hear(live->codec, samples, count, send_frame, live);
}

/* The speaker is silent while we send, or the microphone would put it back on the air. */
static void exchange_and_play(Live *live, double now)
{
    Station *station = live->state;
    station_poll(station, now);
    if (station->ptt.keyed || !station->receiver.playing)
        devices_rest(live->devices);
    for (Playout playout;
         (playout = receiver_take(&station->receiver, now)).kind != PLAY_NOTHING;) {
        if (station->ptt.keyed)
            continue;
        live->meters->concealed_frames += playout.kind == PLAY_LOST;
        live_play_frame(live, playout.model, playout.frame);
    }
}

static atomic_bool *mute_switch(const Live *live)
{
    return &((Station *)live->state)->muted;
}

static int descriptor(const Live *live)
{
    return ((Station *)live->state)->tnc.descriptor;
}

/* A packet's frames after its first, its air time, and its wait here. */
static double delay(const Live *live)
{
    const Station *station = live->state;
    const double frame = station->channel.frame_seconds, packet = station->shape.frames * frame;
    return packet - frame + packet * channel_load(&station->channel, station->shape) +
           station->receiver.delay;
}

static const char *summary(const Live *live)
{
    const Station *station = live->state;
    if (!station->tnc.connected)
        return "waiting for the TNC";
    return station->ptt.keyed ? "sending" : station->receiver.playing ? "receiving" : "listening";
}

static json_t *status(const Live *live, bool with_words)
{
    (void)with_words;
    return station_status(live->state);
}

const Mode mode_radio = {.name = "radio",
                         .codes = true,
                         .denoises = true,
                         .create = create,
                         .destroy = destroy,
                         .device_use = live_codec_devices,
                         .hear = hear,
                         .poll = exchange_and_play,
                         .mute_switch = mute_switch,
                         .descriptor = descriptor,
                         .delay = delay,
                         .summary = summary,
                         .status = status};
