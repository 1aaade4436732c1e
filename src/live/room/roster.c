#include "src/live/room/roster.h"

#include <string.h>

#include "src/base/json.h"

#define FRAME_SECONDS 0.08
#define VOICED_SECONDS 0.5 /* covers the quiet frames that end a talkspurt */
#define QUIET_SECONDS 1.0  /* more, before someone counts as having stopped */
#define RING_SECONDS 1.0

static void notice(const Roster *roster, CallEvent event, const Member *member)
{
    if (roster->audience.notice && !(roster->hosted && member == &roster->members[HOST_MEMBER]))
        roster->audience.notice(roster->audience.context, event, member->name.text);
}

static void set_talking(Roster *roster, Member *member, bool talking)
{
    const bool changed = member->talking != talking;
    member->talking = talking;
    if (changed)
        notice(roster, talking ? EVENT_TALK : EVENT_QUIET, member);
}

void roster_set(Roster *roster, int number, PersonName name)
{
    Member *member = &roster->members[number];
    if (strcmp(member->name.text, name.text) == 0)
        return;
    set_talking(roster, member, false);
    if (*member->name.text)
        notice(roster, EVENT_LEAVE, member);
    member->name = name;
    if (*name.text)
        notice(roster, EVENT_JOIN, member);
}

void roster_note_talk(Roster *roster, int number, const CallPacket *call, double now)
{
    Member *member = &roster->members[number];
    for (int i = call->frame_count - 1; i >= 0 && i >= call->frame_count - 1 - call->bundled; i--)
        if (!call->quiet[i])
            member->voiced_until = now + VOICED_SECONDS + call->bundled * FRAME_SECONDS;
    if (*member->name.text && now < member->voiced_until)
        set_talking(roster, member, true);
}

void roster_hear(Roster *roster, int number, const CallPacket *call, double now)
{
    roster_note_talk(roster, number, call, now);
    if (roster->audience.hear)
        roster->audience.hear(roster->audience.context, number, call, now);
}

bool roster_ring(Roster *roster, int number, double now)
{
    Member *member = &roster->members[number];
    if (!*member->name.text || now < member->rang + RING_SECONDS)
        return false;
    member->rang = now;
    notice(roster, EVENT_RING, member);
    return true;
}

void roster_watch(Roster *roster, double now)
{
    for (Member *member = roster->members; member < roster->members + MEMBERS; member++)
        if (now > member->voiced_until + QUIET_SECONDS)
            set_talking(roster, member, false);
}

_Static_assert(1 + MEMBERS * (2 + MAX_PERSON_NAME) <= BRIEF_MAX_BODY, "a full roster must fit");

void roster_write(Brief *brief, const Roster *roster, int to)
{
    uint8_t *at = put_be(brief->body, to, 1);
    for (int number = 0; number < MEMBERS; number++) {
        const char *name = roster->members[number].name.text;
        if (*name)
            at = put_bytes(put_be(at, number << 8 | strlen(name), 2), name, strlen(name));
    }
    brief->topic = TOPIC_ROSTER;
    brief->size = at - brief->body;
}

int roster_read(PersonName names[MEMBERS], const Brief *brief)
{
    const uint8_t *body = brief->body;
    size_t at = 1;
    memset(names, 0, MEMBERS * sizeof *names);
    for (; at + 2 <= brief->size && at + 2 + body[at + 1] <= brief->size; at += 2 + body[at + 1])
        if (body[at] < MEMBERS)
            names[body[at]] = person_name((Text){(const char *)body + at + 2, body[at + 1]});
    return at == brief->size && body[0] < MEMBERS ? body[0] : -1;
}

json_t *roster_describe(const Roster *roster)
{
    json_t *list = json_array();
    for (const Member *member = roster->members; member < roster->members + MEMBERS; member++)
        if (*member->name.text)
            json_array_append_new(list,
                                  json_pack("{s:o, s:b}", "name", json_text(member->name.text),
                                            "talking", member->talking));
    return list;
}
