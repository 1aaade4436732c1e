/* mode = "link": a full-duplex call with another daemon, over UDP. */
#include <stdlib.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/live/link/udp.h"
#include "src/live/mode.h"

typedef struct {
    LinkRoute route;
    Link link;
    LevelMeter level; /* of the microphone since the last frame */
} LinkState;

/* A reload can change the settings without breaking the call, so each use gets the current ones. */
static Link *link_of(const Live *live)
{
    LinkState *state = live->state;
    state->link.settings = &live->settings;
    state->link.receiver = live->codec->receiver;
    return &state->link;
}

static int create(Live *live, const Live *running, Error *error)
{
    LinkRoute route;
    if (route_resolve(&route, &live->settings.link, error) < 0)
        return -1;
    LinkState *state = running ? running->state : NULL;
    if (state && running->codec == live->codec && route_equal(&state->route, &route)) {
        live->state = state;
        return 0;
    }
    if (!(state = live->state = calloc(1, sizeof *state)))
        return FAIL_NO_MEMORY(error);
    state->route = route;
    return link_init(&state->link, route.keyed ? route.key : NULL, live->codec->model,
                     &live->settings, &live->meters->link, error);
}

static int open_transport(Live *live, const Live *running, Error *error)
{
    LinkState *state = live->state;
    const LinkState *old = running ? running->state : NULL;
    state->link.transport = udp_open(&state->route, old ? old->link.transport : NULL, error);
    return state->link.transport ? 0 : -1;
}

static void destroy(void *state)
{
    Transport *transport = ((LinkState *)state)->link.transport;
    if (transport)
        transport->destroy(transport);
    link_release(&((LinkState *)state)->link);
    free(state);
}

static DeviceUse device_use(const Live *live)
{
    DeviceUse use = live_codec_devices(live);
    use.cancel_echo = live->settings.link.cancel_echo;
    return use;
}

static void send_frame(void *context, const SpeechcodecFrame *frame)
{
    Live *live = context;
    live->meters->speech = frame->activity;
    LevelMeter *level = &((LinkState *)live->state)->level;
    const float power = level->samples ? (float)(level->energy / (double)level->samples) : 0;
    *level = (LevelMeter){0};
    link_send_frame(link_of(live), frame, power, clock_now());
}

static void hear(Live *live, const float *samples, size_t count)
{
    level_add(&((LinkState *)live->state)->level, samples, count);
    codec_loop_hear(live->codec, samples, count, send_frame, live);
}

static void receive_and_play(Live *live, double now)
{
    Link *link = link_of(live);
    link_poll(link, now);
    const SpeechcodecReception before = speechcodec_receiver_state(link->receiver);
    if (!before.playing)
        devices_rest(live->devices);
    PlayedFrame samples;
    for (int count; (count = speechcodec_receiver_play(link->receiver, samples, now)) > 0;)
        live_play(live, samples, count);
    live->meters->concealed_frames +=
        speechcodec_receiver_state(link->receiver).concealed - before.concealed;
}

static int descriptor(const Live *live)
{
    return link_of(live)->transport->descriptor;
}

static double delay(const Live *live)
{
    return speechcodec_receiver_state(live->codec->receiver).delay;
}

static const char *summary(const Live *live)
{
    return link_of(live)->connected ? "in a call" : "waiting for the peer";
}

static json_t *describe_packets(const LinkCounts *counts)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "sent", (json_int_t)counts->sent, "received",
                     (json_int_t)counts->received, "lost", (json_int_t)counts->lost, "late",
                     (json_int_t)counts->late, "replayed", (json_int_t)counts->replayed, "rejected",
                     (json_int_t)counts->rejected);
}

static json_t *status(const Live *live, bool with_words)
{
    (void)with_words;
    const Link *link = link_of(live);
    const Meters *meters = live->meters;
    const AddressText peer = link->transport->name(link->transport, PARTY_PEER);
    return json_pack("{s:b, s:o, s:o, s:b, s:s?, s:i, s:o, s:o, s:o, s:o}", "connected",
                     link->connected, "problem", json_text_or_null(link->problem.latest.message),
                     "peer", json_text_or_null(peer.text), "encrypted", link->session.keyed,
                     "peer_model", speechcodec_model_name(link->peer_model), "peer_codebooks",
                     link->peer_codebooks, "buffer_ms", json_rounded(1000 * delay(live), 1),
                     "send_bit_rate", json_rounded(meters->send_rate, 1), "receive_bit_rate",
                     json_rounded(meters->receive_rate, 1), "packets",
                     describe_packets(&meters->link));
}

const Mode mode_link = {.name = "link",
                        .codes = true,
                        .create = create,
                        .connect = open_transport,
                        .destroy = destroy,
                        .device_use = device_use,
                        .hear = hear,
                        .poll = receive_and_play,
                        .descriptor = descriptor,
                        .delay = delay,
                        .summary = summary,
                        .status = status};
