/* Carries whole packets to and from a peer, over UDP or any other medium. No call waits. */
#ifndef LIVE_TRANSPORT_H
#define LIVE_TRANSPORT_H

#include <sys/types.h>

#include "src/base/socket.h"

/* On a medium without addresses, such as a serial line, all are the same. */
typedef enum {
    PARTY_PEER,
    PARTY_SENDER, /* of the latest packet received, unless the settings name a peer */
    PARTY_CALLER, /* that sender in any case, since it has shown the key */
} Party;

/* An implementation has this as its first member. */
typedef struct Transport Transport;

struct Transport {
    /* Returns the packet's size, or -1 if none is waiting. */
    ssize_t (*receive)(Transport *transport, void *packet, size_t capacity);
    /* Returns 1 if it was sent, 0 if that party is not known, or -1. */
    int (*send)(Transport *transport, Party to, const void *packet, size_t size, Error *error);
    /* Makes the sender the peer, unless the settings name one. */
    void (*follow_sender)(Transport *transport, double now);
    /* Called again and again while the peer is silent, to look its name up anew. May be NULL. */
    void (*seek_peer)(Transport *transport, double now);
    /* For the log and the status. Empty if that party is not known. */
    AddressText (*name)(const Transport *transport, Party party);
    void (*destroy)(Transport *transport);
    int descriptor; /* readable when a packet may be waiting, or -1 */
    int overhead;   /* the bytes that the medium added to the latest packet sent or received */
};

#endif
