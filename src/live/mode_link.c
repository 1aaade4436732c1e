/* mode = "link": a full-duplex call over UDP, with one peer or in a room. "relay" only hosts one.
 */
#include <stdlib.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/live/link/udp.h"
#include "src/live/mode.h"
#include "src/live/room/guest.h"
#include "src/live/room/host.h"
#include "src/live/room/voices.h"

#define LOST_TONE_SECONDS 10.0

typedef struct {
    LinkRoute route;
    Link link;
    bool hosts; /* else it is the guest */
    Host host;
    Guest guest;
    Voices voices;
    PersonName machine; /* the name without link.name */
    LevelMeter level;   /* of the microphone since the last frame */
    Live *live;         /* of the call in progress */
    double lost_tone;   /* when the next is due; 0 until the peer has been heard */
    bool lost, settled;
} LinkState;

static Roster *roster_of(LinkState *state)
{
    return state->hosts ? &state->host.roster : &state->guest.roster;
}

static bool is_in_room(const LinkState *state)
{
    return state->hosts || state->link.peer_hosts_room;
}

static bool is_connected(const LinkState *state)
{
    return state->hosts ? host_callers(&state->host) > 0 : state->link.connected;
}

/* A reload can change the settings without breaking the call, so each use gets the current ones. */
static LinkState *state_of(Live *live)
{
    LinkState *state = live->state;
    state->live = live;
    state->link.settings = &live->settings;
    state->link.receiver = state->hosts ? NULL : live->codec->receiver;
    return state;
}

static void hear_member(void *context, int member, const CallPacket *call, double now)
{
    voices_put(&((LinkState *)context)->voices, member, call, now);
}

static void sound(const Live *live, ChimeKind kind)
{
    if (live->settings.link.tones || kind == CHIME_RING)
        chime_start(&live->alerts->chime, kind);
}

/* Those who were in the room before this end get no tone. */
static void notice(void *context, CallEvent event, const char *name)
{
    const LinkState *state = context;
    const Live *live = state->live;
    const bool moves = event == EVENT_JOIN || event == EVENT_LEAVE;
    hooks_add(&live->alerts->hooks, live->settings.hooks.command, event, name);
    if (event == EVENT_RING)
        sound(live, CHIME_RING);
    if (event == EVENT_RING || (moves && is_in_room(state)))
        log_note("link: %s %s", name,
                 !moves                ? "rings"
                 : event == EVENT_JOIN ? "is here"
                                       : "has left");
    if (moves && is_in_room(state) && state->settled)
        sound(live, event == EVENT_JOIN ? CHIME_JOIN : CHIME_LEAVE);
}

static void prepare(LinkState *state, const Live *live)
{
    char machine[HOST_NAME_MAX + 1] = "";
    gethostname(machine, HOST_NAME_MAX);
    state->machine = person_name(text_of(machine));
    state->hosts = state->route.settings.room;
    state->host.lobby = state->guest.link = &state->link;
    if (!state->hosts)
        state->link.handler = (LinkHandler){guest_take_call, guest_take_brief, &state->guest};
    roster_of(state)->audience = (Audience){live->mode->codes ? hear_member : NULL, notice, state};
    state->voices.model = live->codec->model;
    state->voices.rate = live->codec->played_rate;
    state->voices.flags = decoder_flags(&live->settings);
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
    if (link_init(&state->link, route.keyed ? route.key : NULL, live->codec->model, &live->settings,
                  &live->meters->link, error) < 0)
        return -1;
    prepare(state, live);
    return 0;
}

static int open_transport(Live *live, const Live *running, Error *error)
{
    LinkState *state = live->state;
    const LinkState *old = running ? running->state : NULL;
    state->link.transport = udp_open(&state->route, old ? old->link.transport : NULL, error);
    return state->link.transport ? 0 : -1;
}

/* By now another state may be using the daemon's counts. */
static void destroy(void *context)
{
    LinkState *state = context;
    Transport *transport = state->link.transport;
    LinkCounts unused = {0};
    state->link.counts = &unused;
    if (transport) {
        guest_leave(&state->guest, clock_now());
        transport->destroy(transport);
    }
    voices_release(&state->voices);
    link_release(&state->link);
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
    LinkState *state = state_of(live);
    const LevelMeter level = state->level;
    const float power = level.samples ? (float)(level.energy / (double)level.samples) : 0;
    const double now = clock_now();
    CallPacket call;
    live->meters->speech = frame->activity;
    state->level = (LevelMeter){0};
    if (!state->hosts)
        link_send_frame(&state->link, frame, power, now);
    else if (link_pack_frame(&state->link, &call, frame, power, now))
        host_speak(&state->host, &call, now);
}

static void hear(Live *live, const float *samples, size_t count)
{
    level_add(&((LinkState *)live->state)->level, samples, count);
    codec_loop_hear(live->codec, samples, count, send_frame, live);
}

static void play_peer(Live *live, double now)
{
    SpeechcodecReceiver *receiver = live->codec->receiver;
    const SpeechcodecReception before = speechcodec_receiver_state(receiver);
    if (!before.playing)
        devices_rest(live->devices);
    PlayedFrame samples;
    for (int count; (count = speechcodec_receiver_play(receiver, samples, now)) > 0;)
        live_play(live, samples, count);
    live->meters->concealed_frames +=
        speechcodec_receiver_state(receiver).concealed - before.concealed;
}

static void play_room(Live *live, Voices *voices, double now)
{
    PlayedFrame samples;
    int count;
    while ((count = voices_play(voices, samples, now)) > 0)
        live_play(live, samples, count);
    if (count < 0)
        devices_rest(live->devices);
    live->meters->concealed_frames += voices->concealed;
    live->meters->link.late += voices->late;
    voices->concealed = voices->late = 0;
}

/* A dead line must not sound like a quiet one, so the tone repeats until the peer is back. */
static void sound_loss(LinkState *state, double now)
{
    if (state->link.connected) {
        if (state->lost)
            sound(state->live, CHIME_JOIN);
        state->lost = false;
        state->lost_tone = now;
    } else if (state->lost_tone > 0 && now >= state->lost_tone) {
        sound(state->live, CHIME_LEAVE);
        state->lost = true;
        state->lost_tone = now + LOST_TONE_SECONDS;
    }
}

static void receive_and_play(Live *live, double now)
{
    LinkState *state = state_of(live);
    const char *chosen = live->settings.link.name;
    const PersonName name = *chosen ? person_name(text_of(chosen)) : state->machine;
    state->settled = state->hosts || *state->guest.known_as.text;
    if (state->hosts)
        host_poll(&state->host, live->mode->codes ? name : (PersonName){""}, now);
    else
        guest_poll(&state->guest, name, now);
    sound_loss(state, now);
    if (!is_in_room(state))
        play_peer(live, now);
    else if (live->mode->codes)
        play_room(live, &state->voices, now);
}

static int ring(Live *live, double now, Error *error)
{
    LinkState *state = state_of(live);
    if (!is_connected(state))
        return FAIL(error, "nobody is there to ring");
    if (state->hosts)
        host_ring(&state->host, now);
    else
        guest_ring(&state->guest, now);
    return 0;
}

static int descriptor(const Live *live)
{
    return ((const LinkState *)live->state)->link.transport->descriptor;
}

static double delay(const Live *live)
{
    const LinkState *state = live->state;
    return is_in_room(state) ? state->voices.delay
                             : speechcodec_receiver_state(live->codec->receiver).delay;
}

static const char *summary(const Live *live)
{
    const LinkState *state = live->state;
    return is_connected(state) ? "in a call"
           : state->hosts      ? "waiting for callers"
                               : "waiting for the peer";
}

static json_t *describe_room(LinkState *state)
{
    return is_in_room(state) ? json_pack("{s:b, s:o}", "host", state->hosts, "members",
                                         roster_describe(roster_of(state)))
                             : json_null();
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
    LinkState *state = live->state;
    const Link *link = &state->link;
    const Meters *meters = live->meters;
    const AddressText peer =
        state->hosts ? (AddressText){""} : link->transport->name(link->transport, PARTY_PEER);
    return json_pack("{s:b, s:o, s:o, s:b, s:s?, s:i, s:o, s:o, s:o, s:o, s:o}", "connected",
                     is_connected(state), "problem",
                     json_text_or_null(link->problem.latest.message), "peer",
                     json_text_or_null(peer.text), "encrypted", link->session.keyed, "peer_model",
                     speechcodec_model_name(link->peer_model), "peer_codebooks",
                     link->peer_codebooks, "buffer_ms", json_rounded(1000 * delay(live), 1),
                     "send_bit_rate", json_rounded(meters->send_rate, 1), "receive_bit_rate",
                     json_rounded(meters->receive_rate, 1), "packets",
                     describe_packets(&meters->link), "room", describe_room(state));
}

const Mode mode_link = {.name = "link",
                        .codes = true,
                        .sends = true,
                        .create = create,
                        .connect = open_transport,
                        .destroy = destroy,
                        .device_use = device_use,
                        .hear = hear,
                        .poll = receive_and_play,
                        .ring = ring,
                        .descriptor = descriptor,
                        .delay = delay,
                        .summary = summary,
                        .status = status};

const Mode mode_relay = {.name = "relay",
                         .relays = true,
                         .create = create,
                         .connect = open_transport,
                         .destroy = destroy,
                         .poll = receive_and_play,
                         .descriptor = descriptor,
                         .summary = summary,
                         .status = status};
