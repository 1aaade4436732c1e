#include "src/live/room/guest.h"

#include <string.h>

#define ASK_SECONDS 0.5

/* A lone peer is known by its address. */
enum { LONE_PEER = HOST_MEMBER };

void guest_take_call(void *context, const CallPacket *call, double now)
{
    roster_note_talk(&((Guest *)context)->roster, LONE_PEER, call, now);
}

static void take_roster(Guest *guest, const Brief *brief)
{
    PersonName names[MEMBERS];
    const int own = roster_read(names, brief);
    if (own < 0)
        return;
    guest->known_as = names[own];
    guest->host = guest->link->session.peer;
    for (int member = 0; member < MEMBERS; member++)
        roster_set(&guest->roster, member, member == own ? (PersonName){""} : names[member]);
}

void guest_take_brief(void *context, const Brief *brief, double now)
{
    Guest *guest = context;
    const Link *link = guest->link;
    CallPacket call;
    const int talker = link->peer_hosts_room
                           ? forward_read(&call, guest->talkers, brief, link->peer_model, now)
                           : -1;
    if (talker >= 0)
        roster_hear(&guest->roster, talker, &call, now);
    if (brief->topic == TOPIC_ROSTER && link->peer_hosts_room)
        take_roster(guest, brief);
    if (brief->topic == TOPIC_RING && brief->size == 1 && brief->body[0] < MEMBERS)
        roster_ring(&guest->roster, link->peer_hosts_room ? brief->body[0] : LONE_PEER, now);
}

/* Each is sent until it has had its effect. */
static void make_requests(Guest *guest, PersonName name, double now)
{
    Link *link = guest->link;
    const bool known = strcmp(guest->known_as.text, name.text) == 0 &&
                       memcmp(&guest->host, &link->session.peer, sizeof guest->host) == 0;
    if (!known && now - guest->named >= ASK_SECONDS) {
        Brief brief = {TOPIC_NAME, .size = strlen(name.text)};
        memcpy(brief.body, name.text, brief.size);
        link_send_brief(link, &brief, guest->named = now);
    }
    if (link->counts->lost > guest->losses_seen && now - guest->asked_for_repeats >= ASK_SECONDS) {
        guest->losses_seen = link->counts->lost;
        link_send_brief(link, &(Brief){.topic = TOPIC_REPEATS}, guest->asked_for_repeats = now);
    }
}

void guest_poll(Guest *guest, PersonName name, double now)
{
    Link *link = guest->link;
    link_poll(link, now);
    roster_watch(&guest->roster, now);
    if (link->connected && link->peer_hosts_room) {
        make_requests(guest, name, now);
        return;
    }
    guest->known_as = (PersonName){""};
    guest->losses_seen = link->counts->lost;
    for (int member = 0; member < MEMBERS; member++)
        roster_set(&guest->roster, member,
                   member == LONE_PEER && link->connected
                       ? person_name(text_of(link->heard_from.text))
                       : (PersonName){""});
}

void guest_ring(Guest *guest, double now)
{
    for (int i = 0; i < RING_COPIES; i++)
        link_send_brief(guest->link, &(Brief){TOPIC_RING, .size = 1}, now);
}

void guest_leave(Guest *guest, double now)
{
    if (guest->link->connected && guest->link->peer_hosts_room)
        link_send_brief(guest->link, &(Brief){.topic = TOPIC_LEAVE}, now);
}
