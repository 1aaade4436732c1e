/* Who is in a room or a call, and who is talking. docs/link.md has the briefs that carry it. */
#ifndef LIVE_ROOM_ROSTER_H
#define LIVE_ROOM_ROSTER_H

#include <jansson.h>

#include "src/live/alerts.h"
#include "src/live/link/wire.h"

enum { MAX_CALLERS = 16, HOST_MEMBER = MAX_CALLERS, MEMBERS };

/* A brief's topic. The first two have a member's number added. */
enum {
    TOPIC_FRAME = 0,
    TOPIC_PACKET = 32,
    TOPIC_NAME = 24,
    TOPIC_ROSTER,
    TOPIC_RING,
    TOPIC_REPEATS,
    TOPIC_LEAVE
};

/* Rings are sent this often, against loss. */
enum { RING_COPIES = 3 };

/* What an end does with its room. Either function may be NULL. */
typedef struct {
    void (*hear)(void *context, int member, const CallPacket *call, double now);
    void (*notice)(void *context, CallEvent event, const char *name);
    void *context;
} Audience;

typedef struct {
    PersonName name; /* empty if the place is free */
    bool talking;
    double voiced_until, rang;
} Member;

/* Starts as zeros, but for `audience`. */
typedef struct {
    Audience audience;
    bool hosted; /* then HOST_MEMBER is this end, of whom the audience is not told */
    Member members[MEMBERS];
} Roster;

/* An empty name removes the member. */
void roster_set(Roster *roster, int member, PersonName name);
void roster_note_talk(Roster *roster, int member, const CallPacket *call, double now);
/* The same, and passes the packet on to the audience. */
void roster_hear(Roster *roster, int member, const CallPacket *call, double now);
/* Returns false for a further copy of a ring. */
bool roster_ring(Roster *roster, int member, double now);
/* Notices who has stopped talking. */
void roster_watch(Roster *roster, double now);

/* As sent to member `to`. */
void roster_write(Brief *brief, const Roster *roster, int to);
/* Fills `names`, and returns the number of the member that it is for, or -1 if it is damaged. */
int roster_read(PersonName names[MEMBERS], const Brief *brief);

/* An array of {name, talking}. */
json_t *roster_describe(const Roster *roster);

#endif
