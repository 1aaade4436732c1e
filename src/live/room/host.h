/*
 * A room's host. Each caller has a link of its own on the host's one socket, with its own session
 * and counters. Codes are passed on as they came, to each member from the loudest three others.
 */
#ifndef LIVE_ROOM_HOST_H
#define LIVE_ROOM_HOST_H

#include "src/live/link/link.h"
#include "src/live/room/forward.h"

typedef struct {
    Transport transport; /* to its caller alone */
    struct Host *host;
    Address address;
    Link link;
    bool taken;
    double roster_due;
    double repeats_until; /* packets to it are being lost */
    /* As a talker. */
    double lossy_until;
    uint32_t timestamp;
    int64_t frame;
    double loudness, measured;
    bool has_floor;
} Seat;

/* Starts as zeros, but for `lobby` and the roster's audience. */
typedef struct Host {
    Link *lobby; /* has the socket, and challenges those who have no seat yet */
    Roster roster;
    Seat seats[MEMBERS];
    Forwarded heard[MEMBERS]; /* by the host's own audience */
} Host;

/* Without a name the host is a relay, and no member. */
void host_poll(Host *host, PersonName name, double now);
/* Takes one packet from the socket's latest sender. */
void host_receive(Host *host, Bytes packet, double now);
/* For the host's own microphone and bell. */
void host_speak(Host *host, const CallPacket *call, double now);
void host_ring(Host *host, double now);

int host_callers(const Host *host);

#endif
