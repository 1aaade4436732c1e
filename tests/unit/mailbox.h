/* A transport in memory. Packets go to another mailbox, which holds a few until they are read. */
#ifndef TESTS_MAILBOX_H
#define TESTS_MAILBOX_H

#include <string.h>

#include "src/live/link/wire.h"
#include "src/live/transport.h"

enum { MAILBOX_PACKETS = 16 };

typedef struct Mailbox {
    Transport base;
    struct Mailbox *peer, *sender;
    struct {
        struct Mailbox *from;
        size_t size;
        uint8_t bytes[WIRE_MAX_SIZE];
    } packets[MAILBOX_PACKETS];
    unsigned written, read;
} Mailbox;

static inline ssize_t mailbox_receive(Transport *base, void *packet, size_t capacity)
{
    Mailbox *box = (Mailbox *)base;
    if (box->read == box->written || capacity < WIRE_MAX_SIZE)
        return -1;
    const unsigned at = box->read++ % MAILBOX_PACKETS;
    box->sender = box->packets[at].from;
    memcpy(packet, box->packets[at].bytes, box->packets[at].size);
    return (ssize_t)box->packets[at].size;
}

static inline int mailbox_send(Transport *base, Party party, const void *packet, size_t size,
                               Error *error)
{
    Mailbox *box = (Mailbox *)base, *to = party == PARTY_PEER ? box->peer : box->sender;
    if (!to)
        return 0;
    if (to->written - to->read == MAILBOX_PACKETS)
        return FAIL(error, "the mailbox is full");
    const unsigned at = to->written++ % MAILBOX_PACKETS;
    to->packets[at].from = box;
    to->packets[at].size = size;
    memcpy(to->packets[at].bytes, packet, size);
    return 1;
}

static inline void mailbox_follow_sender(Transport *base, double now)
{
    (void)now;
    ((Mailbox *)base)->peer = ((Mailbox *)base)->sender;
}

static inline AddressText mailbox_name(const Transport *base, Party party)
{
    (void)base;
    return party == PARTY_PEER ? (AddressText){"the peer"} : (AddressText){"the sender"};
}

/* `peer` may be NULL. */
static inline Mailbox mailbox_for(Mailbox *peer)
{
    return (Mailbox){.base = {.receive = mailbox_receive,
                              .send = mailbox_send,
                              .follow_sender = mailbox_follow_sender,
                              .name = mailbox_name,
                              .descriptor = -1},
                     .peer = peer};
}

#endif
