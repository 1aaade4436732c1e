/*
 * Payloads to packets of frames, in order. After a loss in a block that has parity, the packets
 * that follow are held until the lost one is recovered, or that is past hope.
 */
#ifndef FORMATS_RADIO_UNPACKER_H
#define FORMATS_RADIO_UNPACKER_H

#include "src/formats/radio/parity.h"

/* Starts as zeros, but for the first two fields. */
typedef struct {
    /* Gets NULL for a packet that is damaged. A negative result is passed on. */
    int (*take)(void *context, const RadioPacket *packet);
    void *context;

    PacketCoder coder;
    Payload first; /* to arrive of the block; its model is NULL if there is none */
    int next;      /* the index of the packet that is awaited */
    bool ended;    /* the transmission's last packet has been passed on */
    bool has[256];
    Shard shards[256];
    int64_t recovered, repeated;
} Unpacker;

void unpacker_release(Unpacker *unpacker);

int unpacker_put(Unpacker *unpacker, const Payload *payload);
/* Gives up waiting, and passes on what is held. */
int unpacker_flush(Unpacker *unpacker);

#endif
