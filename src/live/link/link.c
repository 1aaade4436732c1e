#include "src/live/link/link.h"

#include <math.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "src/base/log.h"
#include "src/formats/coded/frame_sink.h"

#define KEEP_ALIVE_SECONDS 1.5
#define CALLING_SECONDS 0.5 /* between hellos while no peer is known */
#define ANSWER_SECONDS 0.05 /* rate-limits challenges, which anyone can trigger */
#define SILENT_SECONDS 5.0
#define PROBE_SECONDS 2.0 /* for the peer to answer, before another caller may take its place */

/* A call's first frames are sent even in a pause, so that the peer learns how lossy the line is
 * before anyone speaks. */
enum { SOUNDING_FRAMES = 32 };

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
    return speechcodec_sender_create(&link->sender, model, randombytes_random()) < 0
               ? FAIL_NO_MEMORY(error)
               : 0;
}

void link_release(Link *link)
{
    speechcodec_sender_destroy(link->sender);
}

static const uint8_t *key_of(const Link *link)
{
    return link->session.keyed ? link->key : NULL;
}

static AddressText sender_name(const Link *link)
{
    return link->transport->name(link->transport, PARTY_SENDER);
}

static SpeechcodecSending sending(const Link *link)
{
    const LinkSettings *settings = &link->settings->link;
    const int bundled = (int)lround(fmin(
        fmax(settings->packet_ms / (1000 * frame_seconds(link->model)) - 1, 0), MAX_REDUNDANCY));
    return (SpeechcodecSending){link->settings->codec.codebooks,
                                MIN(settings->redundancy, MAX_REDUNDANCY - bundled), bundled,
                                !settings->skip_pauses || (link->sounding > 0 && bundled == 0)};
}

static void send_bytes(Link *link, const uint8_t *packet, size_t size, Party to, double now)
{
    Transport *transport = link->transport;
    Error error = {0};
    const int sent = transport->send(transport, to, packet, size, &error);
    if (sent < 0)
        problem_report(&link->problem, now, "%s", error.message);
    if (sent > 0) {
        link->counts->sent++;
        link->counts->bytes_sent += (int64_t)size + transport->overhead;
    }
}

static void transmit(Link *link, Message *message, Party to, double now)
{
    uint8_t packet[WIRE_MAX_SIZE];
    session_stamp(&link->session, message);
    link->last_sent = now;
    send_bytes(link, packet, wire_write(packet, message, key_of(link)), to, now);
}

void link_send_brief(Link *link, Brief *brief, double now)
{
    uint8_t packet[WIRE_MAX_SIZE];
    brief->counter = link->session.sent++;
    send_bytes(link, packet, wire_write_brief(packet, brief, &link->session.own, key_of(link)),
               PARTY_PEER, now);
    /* A caller goes on with hellos, which are all that a restarted peer can read. */
    link->last_sent = link->hosts_room ? now : link->last_sent;
}

static Message hello_to(const Link *link, const Message *prompt)
{
    Message hello = {.call = {.timestamp = link->timestamp,
                              .codebooks = link->settings->codec.codebooks,
                              .hosts_room = link->hosts_room}};
    memcpy(hello.call.model_id, speechcodec_model_hash(link->model), MODEL_ID_SIZE);
    if (prompt)
        hello.call.echo = prompt->call.challenge;
    return hello;
}

static void send_hello(Link *link, const Message *prompt, bool wants_answer, Party to, double now)
{
    Message hello = hello_to(link, prompt);
    hello.call.wants_answer = wants_answer;
    transmit(link, &hello, to, now);
}

/*
 * It has a session of its own, so that the peer sees no gap in its counters. Without `prompt` the
 * caller lacks our key, and it goes unsealed.
 */
void link_refuse(Link *link, const Message *prompt, Refusal refusal, double now)
{
    if (now - link->last_refusal < ANSWER_SECONDS)
        return;
    link->last_refusal = now;
    Message hello = hello_to(link, prompt);
    uint8_t packet[WIRE_MAX_SIZE];
    hello.call.refusal = refusal;
    randombytes_buf(&hello.session, sizeof hello.session);
    const uint8_t *key = prompt ? key_of(link) : NULL;
    send_bytes(link, packet, wire_write(packet, &hello, key), key ? PARTY_CALLER : PARTY_SENDER,
               now);
}

static void send_challenge(Link *link, const Message *prompt, Party to, double now)
{
    if (now - link->last_hello < ANSWER_SECONDS)
        return;
    link->last_hello = now;
    send_hello(link, prompt, true, to, now);
}

bool link_pack_frame(Link *link, CallPacket *call, const SpeechcodecFrame *frame, float power,
                     double now)
{
    const SpeechcodecSending how = sending(link);
    uint8_t packet[SPEECHCODEC_MAX_CALL_PACKET];
    link->sounding -= link->sounding > 0;
    const int size = speechcodec_send(link->sender, &how, frame, power, now, packet);
    return size > 0 && call_get(call, (Bytes){packet, size});
}

void link_send_call(Link *link, const CallPacket *call, double now)
{
    link->timestamp = call->timestamp;
    transmit(link, &(Message){.call = *call}, PARTY_PEER, now);
}

void link_send_frame(Link *link, const SpeechcodecFrame *frame, float power, double now)
{
    CallPacket call;
    if (link_pack_frame(link, &call, frame, power, now))
        link_send_call(link, &call, now);
}

/* Anyone can send one without the key, so it only ever changes the status. */
static void report_refusal(Link *link, Refusal refusal, double now)
{
    static const char *const causes[REFUSALS] = {
        [REFUSAL_BUSY] = "it is in a call with someone else, and has no link.room",
        [REFUSAL_FULL] = "its room is full",
        [REFUSAL_KEY] = "key mismatch: the two ends have different keys, or only one has a key",
        [REFUSAL_MODEL] = "model mismatch: it lacks this end's codec.model"};
    if (!link->connected)
        problem_report(&link->problem, now, "refused by %s: %s", sender_name(link).text,
                       causes[refusal] ? causes[refusal] : "for a cause that this version lacks");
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
    const uint8_t *ours = speechcodec_model_hash(link->model), *theirs = message->call.model_id;
    const SpeechcodecModel *model = speechcodec_model_find(link->model, theirs, MODEL_ID_SIZE);
    if (!model ||
        message->call.codebooks < speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS)) {
        problem_report(
            &link->problem, now,
            "model mismatch: the peer uses %02x%02x%02x%02x, and this end %s (%02x%02x%02x%02x)",
            theirs[0], theirs[1], theirs[2], theirs[3], speechcodec_model_name(link->model),
            ours[0], ours[1], ours[2], ours[3]);
        return false;
    }
    if (message->call.codebooks != link->peer_codebooks && !link->hosts_room &&
        !link->peer_hosts_room && message->call.codebooks != link->settings->codec.codebooks)
        problem_report(&link->problem, now,
                       "codebook mismatch, which does no harm: the peer sends %d, and this end %d",
                       message->call.codebooks, link->settings->codec.codebooks);
    link->peer_codebooks = message->call.codebooks;
    link->peer_model = model;
    return true;
}

static void pass_on(Link *link, CallPacket *call, double now)
{
    uint8_t packet[CALL_MAX_SIZE];
    if (call->frame_count > 0 && link->handler.take_call)
        link->handler.take_call(link->handler.context, call, now);
    if (!link->receiver || link->peer_hosts_room)
        return;
    call->sequence -= link->briefs;
    /* A slightly late frame may use up half of the playback buffer's margin. */
    speechcodec_receiver_set_grace(link->receiver, link->settings->audio.margin_ms / 2000.0);
    link->counts->late += !speechcodec_receive(link->receiver, packet, call_put(packet, call), now);
}

static void take_message(Link *link, Message *message, double now)
{
    /* Only the newest packet may move the peer's address: a delayed one would move it back. */
    if ((uint16_t)message->counter == (uint16_t)link->session.newest) {
        link->transport->follow_sender(link->transport, now);
        link->heard_from = sender_name(link);
    }
    if (message->call.frame_count == 0)
        link->peer_hosts_room = message->call.hosts_room;
    if (message->call.wants_answer)
        send_hello(link, message, false, PARTY_PEER, now);
    if (!can_decode(link, message, now)) {
        link->counts->rejected++;
        return;
    }
    if (!link->connected && !link->quiet)
        log_note("link: hearing %s, %s", sender_name(link).text,
                 link->session.keyed ? "encrypted" : "not encrypted");
    link->connected = true;
    link->last_heard = now;
    link->counts->received++;
    pass_on(link, &message->call, now);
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
    if (link->last_heard > link->contested_since) {
        problem_report(&link->problem, now,
                       "refused a second caller at %s, since the call with %s is live",
                       sender_name(link).text, link->heard_from.text);
        link_refuse(link, message, REFUSAL_BUSY, now);
    }
    send_challenge(link, NULL, PARTY_PEER, now);
    return true;
}

/* A refusal is no larger than what it answers, so a forged sender gains no traffic by it. */
static void take_unreadable(Link *link, Bytes packet, WireStatus status, double now)
{
    enum { PLAIN_HELLO = CALL_HEADER + 8 + 2 * CHALLENGE_SIZE };
    CallPacket plain;
    link->counts->rejected++;
    if (call_get(&plain, packet) && plain.refusal) {
        report_refusal(link, plain.refusal, now);
        return;
    }
    problem_report(&link->problem, now, "dropped a packet from %s: %s", sender_name(link).text,
                   refusals[status]);
    if (status >= WIRE_NOT_SEALED && packet.size >= PLAIN_HELLO && !*link->settings->link.peer)
        link_refuse(link, NULL, REFUSAL_KEY, now);
}

bool link_open(Link *link, Message *message, Bytes packet, double now)
{
    const WireStatus status = wire_read(message, packet.bytes, packet.size, key_of(link));
    link->counts->bytes_received += (int64_t)packet.size + link->transport->overhead;
    if (status != WIRE_GOOD)
        take_unreadable(link, packet, status, now);
    else if (message->call.refusal)
        report_refusal(link, message->call.refusal, now);
    return status == WIRE_GOOD && !message->call.refusal;
}

void link_take(Link *link, Message *message, double now)
{
    if (is_second_caller(link, message, now)) {
        link->counts->rejected++;
        return;
    }
    const Admission admission = session_admit(&link->session, message, &link->counts->lost);
    if (admission == ADMIT_NEW_PEER) {
        speechcodec_receiver_reset(link->receiver);
        link->peer_codebooks = 0;
        link->sounding = SOUNDING_FRAMES;
    }
    if (admission == ADMIT_REPLAYED) {
        link->counts->replayed++;
    } else if (admission == ADMIT_UNPROVEN) {
        /* Only an answer to a challenge tells a restarted peer from a replayed recording. */
        link->counts->replayed += message->call.frame_count > 0;
        send_challenge(link, message, PARTY_SENDER, now);
    } else {
        take_message(link, message, now);
    }
}

/* Without a key, only its address shows whose it is. */
static void take_brief(Link *link, Bytes packet, double now)
{
    LinkSession *session = &link->session;
    Brief brief;
    link->counts->bytes_received += (int64_t)packet.size + link->transport->overhead;
    if (!link->connected ||
        !wire_read_brief(&brief, packet, &session->peer, session->newest, key_of(link)) ||
        (!session->keyed && strcmp(sender_name(link).text, link->heard_from.text) != 0)) {
        link->counts->rejected++;
    } else if (session_admit_counter(session, brief.counter, &link->counts->lost) != ADMIT_FRESH) {
        link->counts->replayed++;
    } else {
        link->counts->received++;
        link->briefs++;
        link->last_heard = now;
        if (link->handler.take_brief)
            link->handler.take_brief(link->handler.context, &brief, now);
    }
}

void link_receive(Link *link, const uint8_t *packet, size_t size, double now)
{
    Message message;
    if (is_brief((Bytes){packet, size}))
        take_brief(link, (Bytes){packet, size}, now);
    else if (link_open(link, &message, (Bytes){packet, size}, now))
        link_take(link, &message, now);
}

void link_watch(Link *link, double now)
{
    if (link->connected && now - link->last_heard > SILENT_SECONDS) {
        if (!link->quiet)
            log_warning("link: nothing from the peer for %.0f s", SILENT_SECONDS);
        link->connected = false;
    }
    problem_age(&link->problem, now);
    if (!link->connected && link->transport->seek_peer)
        link->transport->seek_peer(link->transport, now);
    const bool calling = link->session.keyed && !link->session.has_peer;
    /* A busy host sends only briefs, so a caller that has lost it must ask for a hello. */
    const bool asking = !link->connected && link->peer_hosts_room;
    if (asking && now - link->last_hello >= CALLING_SECONDS)
        send_challenge(link, NULL, PARTY_PEER, now);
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
    link_watch(link, now);
}
