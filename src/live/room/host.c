#include "src/live/room/host.h"

#include <math.h>
#include <string.h>

#include "src/live/link/udp.h"

#define REPEATS_SECONDS 20.0 /* after a loss */
#define ROSTER_SECONDS 10.0
#define LOUDNESS_FALL 2.0 /* levels a second */
#define FLOOR_BONUS 1.0   /* a level, so that talkers who are about as loud do not take turns */

enum { HEARD_TALKERS = 3 };

static int number_of(const Seat *seat)
{
    return (int)(seat - seat->host->seats);
}

static Member *member_of(const Seat *seat)
{
    return &seat->host->roster.members[number_of(seat)];
}

static void set_name(Host *host, int number, PersonName name)
{
    if (strcmp(host->roster.members[number].name.text, name.text) == 0)
        return;
    roster_set(&host->roster, number, name);
    for (Seat *seat = host->seats; seat < host->seats + MAX_CALLERS; seat++)
        seat->roster_due = 0;
}

static void free_seat(Seat *seat)
{
    seat->taken = false;
    member_of(seat)->voiced_until = 0;
    set_name(seat->host, number_of(seat), (PersonName){""});
}

/* Who is heard. */

static double loudness_of(const Seat *seat, double now)
{
    return seat->loudness - LOUDNESS_FALL * (now - seat->measured);
}

static void measure(Seat *seat, const CallPacket *call, const SpeechcodecModel *model, double now)
{
    SpeechcodecFrame newest = {.codebooks = call->codebooks};
    memcpy(newest.codes, call->codes[call->frame_count - 1], sizeof newest.codes);
    seat->loudness = fmax(loudness_of(seat, now), speechcodec_frame_level(model, &newest));
    seat->measured = now;
    seat->frame += (int32_t)(call->timestamp - seat->timestamp) /
                   speechcodec_model_get(model, SPEECHCODEC_FRAME_SAMPLES);
    seat->timestamp = call->timestamp;
}

/* A bit for each member who is talking, and louder. */
static unsigned louder_than(const Seat *talker, double now)
{
    const Host *host = talker->host;
    const double own = loudness_of(talker, now) + FLOOR_BONUS * talker->has_floor;
    unsigned louder = 0;
    for (int number = 0; number < MEMBERS; number++) {
        const Seat *other = &host->seats[number];
        if (other != talker && now < host->roster.members[number].voiced_until &&
            loudness_of(other, now) + FLOOR_BONUS * other->has_floor > own)
            louder |= 1u << number;
    }
    return louder;
}

static void hear_here(Host *host, const Brief *brief, double now)
{
    CallPacket call;
    const int talker = forward_read(&call, host->heard, brief, host->lobby->model, now);
    if (talker >= 0)
        roster_hear(&host->roster, talker, &call, now);
}

static void pass_on(Seat *talker, const CallPacket *call, bool needs_whole, double now)
{
    Host *host = talker->host;
    const unsigned louder = louder_than(talker, now);
    Brief frame, whole;
    forward_write(&frame, number_of(talker), call, talker->frame, false);
    forward_write(&whole, number_of(talker), call, talker->frame, true);
    talker->has_floor = __builtin_popcount(louder) < HEARD_TALKERS;
    for (int number = 0; number < MEMBERS; number++) {
        Seat *seat = &host->seats[number];
        if (seat == talker || __builtin_popcount(louder & ~(1u << number)) >= HEARD_TALKERS)
            continue;
        if (number == HOST_MEMBER)
            hear_here(host, &whole, now);
        else if (seat->taken)
            link_send_brief(&seat->link, needs_whole || now < seat->repeats_until ? &whole : &frame,
                            now);
    }
}

/* The frames of a pause are not passed on, or each listener would get everyone's. */
static void take_call(void *context, const CallPacket *call, double now)
{
    Seat *seat = context;
    Host *host = seat->host;
    const SpeechcodecModel *own = host->lobby->model,
                           *model = speechcodec_model_find(own, call->model_id, MODEL_ID_SIZE);
    measure(seat, call, model, now);
    roster_note_talk(&host->roster, number_of(seat), call, now);
    if (*member_of(seat)->name.text && now < member_of(seat)->voiced_until)
        pass_on(seat, call,
                call->marker || call->bundled || model != own || now < seat->lossy_until, now);
}

static void pass_ring_on(Host *host, int ringer, double now)
{
    for (int i = 0; i < RING_COPIES * MAX_CALLERS; i++) {
        Seat *seat = &host->seats[i % MAX_CALLERS];
        if (seat->taken && i % MAX_CALLERS != ringer)
            link_send_brief(&seat->link, &(Brief){TOPIC_RING, .size = 1, .body = {ringer}}, now);
    }
}

static void take_brief(void *context, const Brief *brief, double now)
{
    Seat *seat = context;
    if (brief->topic == TOPIC_NAME) {
        set_name(seat->host, number_of(seat),
                 person_name((Text){(const char *)brief->body, brief->size}));
        seat->roster_due = 0;
    }
    if (brief->topic == TOPIC_REPEATS)
        seat->repeats_until = now + REPEATS_SECONDS;
    if (brief->topic == TOPIC_RING && roster_ring(&seat->host->roster, number_of(seat), now))
        pass_ring_on(seat->host, number_of(seat), now);
    if (brief->topic == TOPIC_LEAVE)
        free_seat(seat);
}

/* A seat's transport. */

static Transport *socket_of(const Transport *transport)
{
    return ((const Seat *)transport)->host->lobby->transport;
}

static int send_to_seat(Transport *transport, Party to, const void *packet, size_t size,
                        Error *error)
{
    (void)to;
    const int result =
        udp_send(socket_of(transport), &((Seat *)transport)->address, packet, size, error);
    transport->overhead = socket_of(transport)->overhead;
    return result;
}

static void move_seat(Transport *transport, double now)
{
    (void)now;
    ((Seat *)transport)->address = udp_sender(socket_of(transport));
}

static AddressText name_seat(const Transport *transport, Party party)
{
    (void)party;
    return address_text(&((const Seat *)transport)->address);
}

/* Admission. */

static Seat *seat_at(Host *host, Address address)
{
    for (Seat *seat = host->seats; seat < host->seats + MAX_CALLERS; seat++)
        if (seat->taken && address_equal(&seat->address, &address))
            return seat;
    return NULL;
}

/* A caller that has restarted at the same address takes its old seat. */
static Seat *seat_for_sender(Host *host)
{
    Seat *seat = seat_at(host, udp_sender(host->lobby->transport));
    for (int number = 0; !seat && number < MAX_CALLERS; number++)
        seat = host->seats[number].taken ? NULL : &host->seats[number];
    return seat;
}

/* The lobby's session goes with the caller who has proved itself to it. */
static void give_seat(Host *host, Seat *seat)
{
    *seat =
        (Seat){.transport = {.send = send_to_seat, .follow_sender = move_seat, .name = name_seat},
               .host = host,
               .address = udp_sender(host->lobby->transport),
               .link = *host->lobby,
               .taken = true,
               .frame = seat->frame};
    seat->link.transport = &seat->transport;
    seat->link.handler = (LinkHandler){take_call, take_brief, seat};
}

static void take_stranger(Host *host, Message *message, double now)
{
    Link *lobby = host->lobby;
    Seat *seat = seat_for_sender(host);
    if (!seat) {
        lobby->counts->rejected++;
        problem_report(&lobby->problem, now, "refused a caller at %s, since the room has %d",
                       lobby->transport->name(lobby->transport, PARTY_SENDER).text, MAX_CALLERS);
        link_refuse(lobby, message, REFUSAL_FULL, now);
        return;
    }
    /* Without a key there is no handshake, which would tell the caller that this is a room. */
    message->call.wants_answer = true;
    link_take(lobby, message, now);
    if (lobby->connected)
        give_seat(host, seat);
    else if (lobby->session.has_peer)
        link_refuse(lobby, message, REFUSAL_MODEL, now);
    if (lobby->session.has_peer)
        session_init(&lobby->session, lobby->session.keyed);
    lobby->connected = false;
}

/* The host's own packets, sent back to it, would otherwise answer its challenges. */
static void take_message(Host *host, Message *message, double now)
{
    for (Seat *seat = host->seats; seat < host->seats + MAX_CALLERS; seat++) {
        if (seat->taken && session_is_own(&seat->link.session, message)) {
            host->lobby->counts->replayed++;
            return;
        }
        if (seat->taken && session_is_peer(&seat->link.session, message)) {
            if ((int16_t)(message->counter - seat->link.session.newest) > 1)
                seat->lossy_until = now + REPEATS_SECONDS;
            link_take(&seat->link, message, now);
            return;
        }
    }
    take_stranger(host, message, now);
}

/* The lobby's owner may have moved the settings. */
static void prepare(Host *host)
{
    host->lobby->hosts_room = host->lobby->quiet = host->roster.hosted = true;
    host->seats[HOST_MEMBER].host = host;
    for (Seat *seat = host->seats; seat < host->seats + MAX_CALLERS; seat++)
        seat->link.settings = host->lobby->settings;
}

void host_receive(Host *host, Bytes packet, double now)
{
    Message message;
    prepare(host);
    if (is_brief(packet)) {
        Seat *seat = seat_at(host, udp_sender(host->lobby->transport));
        link_receive(seat ? &seat->link : host->lobby, packet.bytes, packet.size, now);
    } else if (link_open(host->lobby, &message, packet, now)) {
        take_message(host, &message, now);
    }
}

static void watch_seat(Seat *seat, double now)
{
    link_watch(&seat->link, now);
    if (!seat->link.connected) {
        free_seat(seat);
    } else if (now >= seat->roster_due && *member_of(seat)->name.text) {
        Brief brief;
        roster_write(&brief, &seat->host->roster, number_of(seat));
        link_send_brief(&seat->link, &brief, now);
        seat->roster_due = now + (now < seat->repeats_until ? 1 : ROSTER_SECONDS);
    }
}

void host_poll(Host *host, PersonName name, double now)
{
    Transport *socket = host->lobby->transport;
    uint8_t packet[WIRE_MAX_SIZE + 1];
    prepare(host);
    set_name(host, HOST_MEMBER, name);
    ssize_t size;
    for (int i = 0;
         i < PACKETS_PER_POLL && (size = socket->receive(socket, packet, sizeof packet)) >= 0; i++)
        host_receive(host, (Bytes){packet, size}, now);
    for (Seat *seat = host->seats; seat < host->seats + MAX_CALLERS; seat++)
        if (seat->taken)
            watch_seat(seat, now);
    problem_age(&host->lobby->problem, now);
    roster_watch(&host->roster, now);
}

void host_speak(Host *host, const CallPacket *call, double now)
{
    prepare(host);
    take_call(&host->seats[HOST_MEMBER], call, now);
}

void host_ring(Host *host, double now)
{
    pass_ring_on(host, HOST_MEMBER, now);
}

int host_callers(const Host *host)
{
    int count = 0;
    for (const Seat *seat = host->seats; seat < host->seats + MAX_CALLERS; seat++)
        count += seat->taken;
    return count;
}
