#include "src/live/link/link.h"

#include <math.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "src/base/log.h"
#include "src/formats/coded/frame_sink.h"

/* Low, because a lost syllable costs far more than a needless packet. */
#define SPEECH_THRESHOLD 0.2f
#define BACKGROUND_RISE 1.05f /* for each frame, which is 2.6 dB a second */
#define SILENCE 1e-9f
#define ABOVE_BACKGROUND 4.0f
#define BELOW_ONSET 0.1f
#define ONSET_RISE 8.0f
#define FAINTEST_ONSET 1e-5f

enum {
    LEAD_IN_FRAMES = 2, /* pre-roll, since the VAD can fire late */
    HANGOVER_FRAMES = 6,
    QUIET_FRAMES = 3, /* the end of the hangover, which tells the receiver that a pause follows */
    UPDATE_FRAMES = 12,
    NEWEST = MAX_PACKET_FRAMES - 1,
};

static void remember(Gate *gate, const SpeechcodecFrame *frame, float power, bool quiet)
{
    memmove(gate->recent, gate->recent + 1, NEWEST * sizeof *gate->recent);
    memmove(gate->powers, gate->powers + 1, NEWEST * sizeof *gate->powers);
    gate->recent[NEWEST] = *frame;
    gate->recent[NEWEST].activity = quiet ? 0 : 1;
    gate->powers[NEWEST] = power;
    const float risen = gate->remembered ? gate->background * BACKGROUND_RISE : INFINITY;
    gate->background = fmaxf(fminf(risen, power), SILENCE);
    gate->remembered += gate->remembered < MAX_PACKET_FRAMES;
}

/*
 * Marks pre-roll frames as speech. The receiver adds delay to play those, so a frame must be well
 * above the noise floor, and nearly as loud as the frame that the VAD fired on.
 */
static void mark_lead_in(Gate *gate)
{
    const float least =
        fmaxf(ABOVE_BACKGROUND * gate->background, BELOW_ONSET * gate->powers[NEWEST]);
    for (int i = NEWEST - 1; i >= NEWEST - LEAD_IN_FRAMES && gate->powers[i] > least; i--)
        gate->recent[i].activity = 1;
}

/* An energy onset opens the gate before the VAD fires, so a word's start needs no added delay. */
static bool is_onset(const Gate *gate, float power)
{
    const float before = fmaxf(gate->powers[NEWEST], gate->powers[NEWEST - 1]);
    return gate->remembered && power > fmaxf(ONSET_RISE * before, FAINTEST_ONSET);
}

static int next_hangover(const Gate *gate, const SpeechcodecFrame *frame, float power)
{
    if (frame->activity >= SPEECH_THRESHOLD)
        return HANGOVER_FRAMES + 1;
    if (gate->hangover <= QUIET_FRAMES && is_onset(gate, power))
        return LEAD_IN_FRAMES + QUIET_FRAMES;
    return gate->hangover - (gate->hangover > 0);
}

static bool is_packet_due(Gate *gate, const Message *message, bool skip_pauses)
{
    if (!gate->open)
        return gate->until_update-- <= 0;
    const bool closing = skip_pauses && gate->hangover == 1;
    return ++gate->unsent > message->bundled || message->marker || closing;
}

bool gate_step(Gate *gate, Message *message, const SpeechcodecFrame *frame, float power,
               bool skip_pauses)
{
    const bool was_open = gate->open;
    gate->hangover = next_hangover(gate, frame, power);
    gate->open = gate->hangover > 0 || !skip_pauses;
    remember(gate, frame, power, gate->hangover <= QUIET_FRAMES);
    message->marker = gate->open && !was_open;
    if (!is_packet_due(gate, message, skip_pauses))
        return false;

    const int repeats = message->redundancy - message->bundled;
    int earlier = gate->open ? gate->unsent - 1 + repeats : 0;
    if (message->marker) {
        mark_lead_in(gate);
        earlier = earlier < LEAD_IN_FRAMES ? LEAD_IN_FRAMES : earlier;
    }
    earlier = earlier < NEWEST ? earlier : NEWEST;
    gate->until_update = UPDATE_FRAMES - 1;
    gate->unsent = 0;
    message->frame_count = earlier < gate->remembered ? earlier + 1 : gate->remembered;
    memcpy(message->frames, gate->recent + MAX_PACKET_FRAMES - message->frame_count,
           message->frame_count * sizeof *message->frames);
    return true;
}

#define KEEP_ALIVE_SECONDS 1.5
#define CALLING_SECONDS 0.5 /* between hellos while no peer is known */
#define ANSWER_SECONDS 0.05 /* rate-limits challenges, which anyone can trigger */
#define SILENT_SECONDS 5.0
#define PROBE_SECONDS 2.0 /* for the peer to answer, before another caller may take its place */
#define CAPTURE_GAP_SECONDS 0.4

enum { PACKETS_PER_POLL = 64 };

int link_init(Link *link, const uint8_t *key, const SpeechcodecModel *model,
              const Settings *settings, LinkCounts *counts, Error *error)
{
    *link =
        (Link){.model = model, .settings = settings, .counts = counts, .problem.subject = "link"};
    if (sodium_init() < 0)
        return FAIL(error, "the system has no source of random numbers");
    if (key)
        memcpy(link->key, key, KEY_SIZE);
    session_init(&link->session, key != NULL);
    jitter_init(&link->jitter, frame_seconds(model));
    link->timestamp = randombytes_random();
    return 0;
}

static const uint8_t *key_of(const Link *link)
{
    return link->session.keyed ? link->key : NULL;
}

static AddressText sender_name(const Link *link)
{
    return link->transport->name(link->transport, PARTY_SENDER);
}

static Message new_message(const Link *link)
{
    const LinkSettings *settings = &link->settings->link;
    const int bundled = (int)lround(fmin(
        fmax(settings->packet_ms / (1000 * frame_seconds(link->model)) - 1, 0), MAX_REDUNDANCY));
    Message message = {.timestamp = link->timestamp,
                       .codebooks = link->settings->codec.codebooks,
                       .redundancy = MIN(bundled + settings->redundancy, MAX_REDUNDANCY),
                       .bundled = bundled};
    memcpy(message.model_id, speechcodec_model_hash(link->model), MODEL_ID_SIZE);
    return message;
}

static void transmit(Link *link, Message *message, Party to, double now)
{
    Transport *transport = link->transport;
    uint8_t packet[WIRE_MAX_SIZE];
    session_stamp(&link->session, message);
    const size_t size = wire_write(packet, message, key_of(link));
    Error error = {0};
    const int sent = transport->send(transport, to, packet, size, &error);
    link->last_sent = now;
    if (sent < 0)
        problem_report(&link->problem, now, "%s", error.message);
    if (sent > 0) {
        link->counts->sent++;
        link->counts->bytes_sent += (int64_t)size + transport->overhead;
    }
}

static void send_hello(Link *link, const Message *prompt, bool wants_answer, Party to, double now)
{
    Message hello = new_message(link);
    hello.wants_answer = wants_answer;
    if (prompt)
        hello.echo = prompt->challenge;
    transmit(link, &hello, to, now);
}

static void send_challenge(Link *link, const Message *prompt, Party to, double now)
{
    if (now - link->last_hello < ANSWER_SECONDS)
        return;
    link->last_hello = now;
    send_hello(link, prompt, true, to, now);
}

void link_send_frame(Link *link, const SpeechcodecFrame *frame, float power, double now)
{
    /* Timestamps advance across a gap in capture, so that the peer's playout stays in step. */
    uint32_t frames = 1;
    if (now - link->last_frame > CAPTURE_GAP_SECONDS) {
        frames = (uint32_t)lround((now - link->last_frame) / frame_seconds(link->model));
        link->gate = (Gate){0};
    }
    link->last_frame = now;
    link->timestamp +=
        frames * (uint32_t)speechcodec_model_get(link->model, SPEECHCODEC_FRAME_SAMPLES);
    Message message = new_message(link);
    if (gate_step(&link->gate, &message, frame, power, link->settings->link.skip_pauses))
        transmit(link, &message, PARTY_PEER, now);
}

static const char *const refusals[] = {
    [WIRE_MALFORMED] = "it is not a speechd packet",
    [WIRE_OTHER_VERSION] = "version mismatch: it is not of version 1 of the link's format",
    [WIRE_NOT_SEALED] = "key mismatch: it is not encrypted, and this end has a key",
    [WIRE_SEALED] = "key mismatch: it is encrypted, and this end has no link.key_file",
    [WIRE_FORGED] = "it was altered, or the two ends have different keys",
};

/* A different codebook count still decodes, so it is reported but accepted. */
static bool can_decode(Link *link, Message *message, double now)
{
    const uint8_t *ours = speechcodec_model_hash(link->model), *theirs = message->model_id;
    message->model = speechcodec_model_find(link->model, theirs, MODEL_ID_SIZE);
    if (!message->model ||
        message->codebooks < speechcodec_model_get(message->model, SPEECHCODEC_FEWEST_CODEBOOKS)) {
        problem_report(
            &link->problem, now,
            "model mismatch: the peer uses %02x%02x%02x%02x, and this end %s (%02x%02x%02x%02x)",
            theirs[0], theirs[1], theirs[2], theirs[3], speechcodec_model_name(link->model),
            ours[0], ours[1], ours[2], ours[3]);
        return false;
    }
    if (message->codebooks != link->peer_codebooks &&
        message->codebooks != link->settings->codec.codebooks)
        problem_report(&link->problem, now,
                       "codebook mismatch, which does no harm: the peer sends %d, and this end %d",
                       message->codebooks, link->settings->codec.codebooks);
    link->peer_codebooks = message->codebooks;
    link->peer_model = message->model;
    return true;
}

static void take_frames(Link *link, const Message *message, int64_t lost, double now)
{
    const int step = speechcodec_model_get(message->model, SPEECHCODEC_FRAME_SAMPLES);
    link->peer_frame += (int32_t)(message->timestamp - link->peer_timestamp) / step;
    link->peer_timestamp = message->timestamp;
    /* A slightly late frame may use up half of the playback buffer's margin. */
    link->jitter.grace = fmin(link->settings->audio.margin_ms / 2000.0, frame_seconds(link->model));
    link->counts->late += !jitter_put(&link->jitter, message, link->peer_frame, lost, now);
}

static void take_message(Link *link, Message *message, int64_t lost, double now)
{
    /* Only the newest packet may move the peer's address: a delayed one would move it back. */
    if ((uint16_t)message->counter == (uint16_t)link->session.newest) {
        link->transport->follow_sender(link->transport, now);
        link->heard_from = sender_name(link);
    }
    if (message->wants_answer)
        send_hello(link, message, false, PARTY_PEER, now);
    if (!can_decode(link, message, now)) {
        link->counts->rejected++;
        return;
    }
    if (!link->connected)
        log_note("link: hearing %s, %s", sender_name(link).text,
                 link->session.keyed ? "encrypted" : "not encrypted");
    link->connected = true;
    link->last_heard = now;
    link->counts->received++;
    if (message->frame_count > 0)
        take_frames(link, message, lost, now);
}

/*
 * Another session at another address is a second caller, or the peer after a restart. So the peer
 * is probed, and keeps the call for as long as it answers.
 */
static bool is_second_caller(Link *link, const Message *message, double now)
{
    if (!link->connected || session_is_peer(&link->session, message) ||
        strcmp(sender_name(link).text, link->heard_from.text) == 0)
        return false;
    if (now - link->last_contested > PROBE_SECONDS)
        link->contested_since = now;
    link->last_contested = now;
    if (now - fmax(link->last_heard, link->contested_since) > PROBE_SECONDS)
        return false;
    if (link->last_heard > link->contested_since)
        problem_report(&link->problem, now,
                       "refused a second caller at %s, since the call with %s is live",
                       sender_name(link).text, link->heard_from.text);
    send_challenge(link, NULL, PARTY_PEER, now);
    return true;
}

void link_receive(Link *link, const uint8_t *packet, size_t size, double now)
{
    Message message;
    const WireStatus status = wire_read(&message, packet, size, key_of(link));
    link->counts->bytes_received += (int64_t)size + link->transport->overhead;
    if (status != WIRE_GOOD) {
        link->counts->rejected++;
        problem_report(&link->problem, now, "dropped a packet from %s: %s", sender_name(link).text,
                       refusals[status]);
        return;
    }
    if (is_second_caller(link, &message, now)) {
        link->counts->rejected++;
        return;
    }
    const int64_t lost = link->counts->lost;
    const Admission admission = session_admit(&link->session, &message, &link->counts->lost);
    if (admission == ADMIT_NEW_PEER) {
        jitter_init(&link->jitter, frame_seconds(link->model));
        link->peer_codebooks = 0;
    }
    if (admission == ADMIT_REPLAYED) {
        link->counts->replayed++;
    } else if (admission == ADMIT_UNPROVEN) {
        /* Only an answer to a challenge tells a restarted peer from a replayed recording. */
        link->counts->replayed += message.frame_count > 0;
        send_challenge(link, &message, PARTY_SENDER, now);
    } else {
        take_message(link, &message, MAX(link->counts->lost - lost, 0), now);
    }
}

static void watch_peer(Link *link, double now)
{
    if (link->connected && now - link->last_heard > SILENT_SECONDS) {
        log_warning("link: nothing from the peer for %.0f s", SILENT_SECONDS);
        link->connected = false;
    }
    problem_age(&link->problem, now);
    if (!link->connected && link->transport->seek_peer)
        link->transport->seek_peer(link->transport, now);
    const bool calling = link->session.keyed && !link->session.has_peer;
    if (now - link->last_sent >= (calling ? CALLING_SECONDS : KEEP_ALIVE_SECONDS))
        send_hello(link, NULL, calling, PARTY_PEER, now);
}

void link_poll(Link *link, double now)
{
    for (int i = 0; i < PACKETS_PER_POLL; i++) {
        uint8_t packet[WIRE_MAX_SIZE + 1];
        const ssize_t size = link->transport->receive(link->transport, packet, sizeof packet);
        if (size < 0)
            break;
        link_receive(link, packet, size, now);
    }
    watch_peer(link, now);
}
