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
        station_release(station);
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
    station_release(state);
    free(state);
}

static void send_frame(void *context, const SpeechcodecFrame *frame)
{
    Live *live = context;
    live->meters->speech = frame->activity;
    station_hear(live->state, frame,
                 live->meters->announcing                 ? VOICE_ON_AIR
                 : speech_queue_is_sounding(live->speech) ? VOICE_ON_SPEAKER
                                                          : VOICE_SILENT,
                 clock_now());
}

static void hear(Live *live, const float *samples, size_t count)
{
    codec_loop_hear(live->codec, samples, count, send_frame, live);
}

static void notice_talker(Live *live, bool was_playing)
{
    const Receiver *receiver = &((Station *)live->state)->receiver;
    if (receiver->playing != was_playing)
        hooks_add(&live->alerts->hooks, live->settings.hooks.command,
                  was_playing ? EVENT_QUIET : EVENT_TALK, receiver->sequence.source.text);
}

/* What is heard while we talk waits until we stop, or the microphone would put it back on the air.
 */
static void exchange_and_play(Live *live, double now)
{
    Station *station = live->state;
    const bool was_playing = station->receiver.playing;
    station_poll(station, now);
    if (station->ptt.keyed || !station->receiver.playing)
        devices_rest(live->devices);
    for (Playout playout;
         !station->ptt.keyed &&
         (playout = receiver_take(&station->receiver, now)).kind != PLAY_NOTHING;) {
        live->meters->concealed_frames += playout.kind == PLAY_LOST;
        live_play_frame(live, playout.model, playout.frame);
    }
    notice_talker(live, was_playing);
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
    const PacketPlan *plan = &station->transmitter.packer.plan;
    const double frame = station->channel.frame_seconds, packet = plan->shape.frames * frame;
    return packet - frame + packet * plan->load / (1 + plan->parity / 100.0) +
           station->receiver.delay;
}

static const char *summary(const Live *live)
{
    const Station *station = live->state;
    if (!station->tnc.connected)
        return "waiting for the TNC";
    if (station->deferring)
        return "waiting for the channel";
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
                         .sends = true,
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
